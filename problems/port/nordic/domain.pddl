; A shipping line with one port agent, who does all its papers.
(define (domain nordic)
  (:requirements :typing :durative-actions :preferences)
  (:types vessel)
  (:predicates (announced ?v - vessel) (worked ?v - vessel) (cleared ?v - vessel) (sailed ?v - vessel)
               (ours ?v - vessel) (expected ?v - vessel) (agent-free))

  (:durative-action announce
    :parameters (?v - vessel)
    :duration (= ?duration 10)
    :condition (and (at start (expected ?v)) (at start (agent-free)))
    :effect (and (at start (not (expected ?v))) (at start (not (agent-free)))
                 (at end (agent-free)) (at end (announced ?v))))

  (:durative-action sign-papers
    :parameters (?v - vessel)
    :duration (= ?duration 15)
    :condition (and (at start (ours ?v)) (at start (worked ?v)) (at start (agent-free)))
    :effect (and (at start (not (agent-free))) (at end (agent-free)) (at end (cleared ?v)))))
