; Paul knows that the night coach is gone, but has an old time for the channel train.
(define (problem paul)
  (:domain timetable)
  (:objects inverness manchester london paris - city
            highland-coach night-coach highland-train midland-train
            day-train channel-train channel-coach flight - service)
  (:init
    (in inverness) (= (spent) 0) (= (fatigue) 0)

    (runs highland-coach inverness manchester)
    (= (hours highland-coach) 9) (= (fare highland-coach) 30) (= (strain highland-coach) 5)
    (at 7 (boarding highland-coach)) (at 7.5 (not (boarding highland-coach)))

    (runs highland-train inverness manchester)
    (= (hours highland-train) 6) (= (fare highland-train) 60) (= (strain highland-train) 2)
    (at 8 (boarding highland-train)) (at 8.5 (not (boarding highland-train)))

    (runs midland-train manchester london)
    (= (hours midland-train) 2) (= (fare midland-train) 50) (= (strain midland-train) 1)
    (at 15 (boarding midland-train)) (at 15.5 (not (boarding midland-train)))

    (runs day-train inverness london)
    (= (hours day-train) 9) (= (fare day-train) 130) (= (strain day-train) 2)
    (at 9 (boarding day-train)) (at 9.5 (not (boarding day-train)))

    (runs channel-train london paris)
    (= (hours channel-train) 3) (= (fare channel-train) 70) (= (strain channel-train) 1)
    (at 19 (boarding channel-train)) (at 19.5 (not (boarding channel-train)))

    (runs channel-coach london paris)
    (= (hours channel-coach) 9) (= (fare channel-coach) 25) (= (strain channel-coach) 5)
    (at 21 (boarding channel-coach)) (at 21.5 (not (boarding channel-coach)))

    (runs flight inverness paris)
    (= (hours flight) 3) (= (fare flight) 260) (= (strain flight) 3)
    (at 10 (boarding flight)) (at 10.5 (not (boarding flight))))
  (:goal (in paris)))
