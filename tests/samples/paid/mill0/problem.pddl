(define (problem p)
  (:domain d)
  (:init
    (secret-idle0)
    (= (secret-bill0) 0))
  (:goal (made2))
  (:metric minimize (+ 0 (secret-bill0))))
