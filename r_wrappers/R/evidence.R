#' Plot the evidence for a fit's subtypes
#'
#' * `plot_replicability()`: how well two halves of the patients agree for each number of subtypes, beside
#'   simulated cohorts that have none.
#' * `plot_consensus()`: how often two patients share a subtype when the cohort is resampled.
#'
#' @inheritParams plot.stratomics
#' @return `x`, invisibly.
#' @examples
#' fit <- psdf(simulate_fusion(seed = 1), n_chains = 4, seed = 1)
#' plot_replicability(fit)
#' plot_consensus(fit)
#' @export
plot_replicability <- function(x, key, file) draw("pl.replicability", given())

#' @rdname plot_replicability
#' @export
plot_consensus <- function(x, key, file) draw("pl.consensus", given())
