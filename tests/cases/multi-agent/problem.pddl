(define (problem post) (:domain islands)
  (:objects letters - parcel
            harbour island - place
            gull - boat
            (:private transit transit - van warehouse - place))
  (:init (lies letters warehouse)
         (at transit warehouse) (route transit warehouse harbour) (route transit harbour warehouse)
         (at gull harbour) (route gull harbour island) (= (diesel gull) 45)
         (= (total-cost) 0))
  (:goal (and (lies letters island) (at transit warehouse)))
  (:metric minimize (total-cost)))
