; The site as the old street plan shows it. The yard is empty; people are trapped in the cellar.
(define (problem site)
  (:domain rescue)
  (:objects s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 s12 - sector base yard cellar - area)
  (:init
    (digger-at base) (track base yard) (track yard cellar) (track cellar yard)
    (truck-at base) (road base yard) (road yard cellar) (road cellar yard)
    (road base cellar)
    (collapsed yard) (collapsed cellar) (trapped cellar)
    (= (dig-time yard) 25) (= (dig-time cellar) 30)
    (= (fuel) 0) (= (dug) 0) (= (waited) 0))
  (:goal (and (mapped) (clear yard) (clear cellar) (treated cellar))))
