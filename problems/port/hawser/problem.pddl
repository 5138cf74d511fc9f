(define (problem hawser-monday) (:domain hawser)
  (:objects azure-bay nordic-ash nordic-elm nordic-fir - vessel)
  (:init (tug-free) (= (tow-minutes) 55) (= (tow-cost) 800) (= (spent) 0)
         (afloat nordic-ash) (afloat nordic-elm) (afloat nordic-fir)
         ; Azure Bay is deep. The tide lets it move from 06:30 to 11:00, and from 18:30 to 23:00.
         (at 30 (afloat azure-bay)) (at 300 (not (afloat azure-bay)))
         (at 750 (afloat azure-bay)) (at 1020 (not (afloat azure-bay))))
  (:goal (and))
  (:metric minimize (spent)))
