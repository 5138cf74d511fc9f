(define (problem orders)
  (:domain workshop)
  (:objects table door - piece)
  (:init
    (saw-free) (= (floor) 5)
    (= (size table) 4) (= (saw-time table) 40) (= (dry-time table) 20)
    (= (size door) 2) (= (saw-time door) 15) (= (dry-time door) 90))
  (:goal (and (dry table) (dry door))))
