(define (problem p)
  (:domain d)
  (:init)
  (:goal (and
      (made2)
      (preference secret-job0 (made0))
      (preference secret-job1 (made1))))
  (:metric minimize (+ 0 (* 5000 (is-violated secret-job0)) (* 100 (is-violated secret-job1)))))
