; One ship must call. The other two are optional jobs, and the metric says what each is worth.
(define (problem nordic-monday) (:domain nordic)
  (:objects nordic-ash nordic-elm nordic-fir - vessel)
  (:init (agent-free) (ours nordic-ash) (ours nordic-elm) (ours nordic-fir)
         (expected nordic-ash) (expected nordic-elm) (expected nordic-fir))
  (:goal (and (sailed nordic-ash)
              (preference elm-calls (sailed nordic-elm))
              (preference fir-calls (sailed nordic-fir))))
  (:metric minimize (+ (* 5000 (is-violated elm-calls)) (* 1200 (is-violated fir-calls)))))
