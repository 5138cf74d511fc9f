(define (problem owner)
  (:domain bakery)
  (:objects rye - batch gas wood - oven)
  (:init
    (= (flour) 10) (= (spent) 0)
    (cold gas) (= (price gas) 14) (= (bake-time gas) 30)
    (cold wood) (= (price wood) 4) (= (bake-time wood) 50)
    (at 45 (open)) (at 120 (not (open))))
  (:goal (shelved rye)))
