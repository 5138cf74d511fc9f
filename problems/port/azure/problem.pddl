(define (problem azure-monday) (:domain azure)
  (:objects azure-bay - vessel)
  (:init (ours azure-bay) (at 30 (at-anchor azure-bay)))
  (:goal (sailed azure-bay)))
