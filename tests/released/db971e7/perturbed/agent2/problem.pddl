(define (problem carrier)
  (:domain haulage)
  (:objects
    van - truck
    depot - place
    bridge - place
    mill - place
    hill - place
    market - place)
  (:init
    (at van depot)
    (open market)
    (road depot bridge)
    (road depot hill)
    (road depot mill)
    (road hill market)
    (road mill market)
    (stocked depot)
    (= (drive-time bridge market) 60)
    (= (drive-time depot bridge) 30)
    (= (drive-time depot hill) 80)
    (= (drive-time depot mill) 45)
    (= (drive-time hill market) 80)
    (= (drive-time mill market) 45)
    (= (spent) 0)
    (= (toll bridge market) 20)
    (= (toll depot bridge) 20)
    (= (toll depot hill) 1)
    (= (toll depot mill) 8)
    (= (toll hill market) 1)
    (= (toll mill market) 8))
  (:goal (supplied market)))
