; A batch is mixed, baked while an oven is fired, and put on the shelf while the shop is open.
(define (domain bakery)
  (:requirements :typing :durative-actions :duration-inequalities :numeric-fluents :timed-initial-literals)
  (:types batch oven)
  (:predicates (mixed ?b - batch) (baked ?b - batch) (shelved ?b - batch)
               (cold ?o - oven) (hot ?o - oven) (open))
  (:functions (flour) (spent) (price ?o - oven) (bake-time ?o - oven))

  (:durative-action mix
    :parameters (?b - batch)
    :duration (= ?duration 20)
    :condition (at start (>= (flour) 5))
    :effect (and (at start (decrease (flour) 5)) (at end (mixed ?b))))

  (:durative-action fire
    :parameters (?o - oven)
    :duration (and (>= ?duration 30) (<= ?duration 90))
    :condition (at start (cold ?o))
    :effect (and (at start (not (cold ?o))) (at start (hot ?o))
                 (at end (not (hot ?o))) (at end (increase (spent) (price ?o)))))

  (:durative-action bake
    :parameters (?b - batch ?o - oven)
    :duration (= ?duration (bake-time ?o))
    :condition (and (at start (mixed ?b)) (over all (hot ?o)))
    :effect (and (at start (not (mixed ?b))) (at end (baked ?b))))

  (:durative-action shelve
    :parameters (?b - batch)
    :duration (= ?duration 10)
    :condition (and (at start (baked ?b)) (at end (open)))
    :effect (and (at start (not (baked ?b))) (at end (shelved ?b)))))
