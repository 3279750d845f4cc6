#' Plot a fit
#'
#' The plots are drawn as pictures on the current graphics device, so they work in scripts, in knitr and with
#' `par(mfrow = )`. For a paper, give `file` a name that ends in `.pdf` or `.svg` and get vector graphics.
#' `plot(fit, "fusion")` is `plot_fusion(fit)`.
#'
#' * `plot_heatmap()`: the calls of each view, patients by subtype, under their fusion and clinical tracks.
#' * `plot_similarity()`: the probability that two patients share a cluster.
#' * `plot_fusion()`: each patient's probability of fusion.
#' * `plot_features()`: the evidence for each feature, along the genome.
#' * `plot_levels()`: how subtypes split as their number grows.
#' * `plot_trace()`: the chains.
#'
#' @param x A fit.
#' @param type The end of the name of a plotting function. By default, `"heatmap"` for a fit of [psdf()] and
#'   `"subgroups"` for the other models.
#' @param ... Options of that function.
#' @inheritParams subtypes
#' @param views The views to show.
#' @param n_features The number of features to show for each view.
#' @param sort_by `"genome"` puts copy number in genome order, `"subtype"` groups the features by the subtype in which
#'   they are highest, and `"rank"` puts the best first.
#' @param tracks Columns of `x$obs` to draw as strips, or `character()` for none. By default, the four that follow
#'   the subtypes most closely.
#' @param genes Up to 40 genes to show and name.
#' @param groupby A column of `x$obs` by which to group the patients, in place of a fit.
#' @param view The name of a view, for the clusters of that view alone. By default, the main views' average.
#' @param patients `"all"`, `"fused"` or `"unfused"`.
#' @param statistic `"log_bayes_factor"` or `"p_selected"`.
#' @param quantities The names of the traces to show.
#' @param file Save the plot here instead of drawing it.
#' @return `x`, invisibly.
#' @seealso [plot_replicability()], [plot_copy_number()], [plot_survival()] and [plot_subgroups()] for the other
#'   plots, and [plot_data()] for their numbers.
#' @examples
#' fit <- psdf(simulate_fusion(seed = 1), n_chains = 4, seed = 1)
#' plot(fit)
#' plot_similarity(fit, patients = "fused", file = tempfile(fileext = ".pdf"))
#' @export
plot.stratomics <- function(x, type = NULL, ...) {
  if (is.null(type)) type <- ask("_r_exchange.main_plot", list(x = x, key = find_key(x, list(...)[["key"]])))
  types <- setdiff(sub("^plot_", "", grep("^plot_", names(counterparts()), value = TRUE)), c("data", "validation"))
  get(paste0("plot_", one_of(type, types, "type")))(x, ...)
}

#' @rdname plot.stratomics
#' @export
plot_heatmap <- function(x, key, views, n_features, sort_by, tracks, genes, groupby, file) {
  draw("pl.heatmap", given())
}

#' @rdname plot.stratomics
#' @export
plot_similarity <- function(x, key, view, patients, file) draw("pl.similarity", given())

#' @rdname plot.stratomics
#' @export
plot_fusion <- function(x, key, file) draw("pl.fusion", given())

#' @rdname plot.stratomics
#' @export
plot_features <- function(x, key, views, statistic, file) draw("pl.features", given())

#' @rdname plot.stratomics
#' @export
plot_levels <- function(x, key, file) draw("pl.levels", given())

#' @rdname plot.stratomics
#' @export
plot_trace <- function(x, key, quantities, file) draw("pl.trace", given())

#' Plot survival, network modules and pathways
#'
#' These draw what [add_survival()], [add_modules()] and [add_enrichment()] kept in the cohort.
#' `subtype_colors()` gives your own plots the same colours.
#'
#' @inheritParams test_survival
#' @inheritParams plot.stratomics
#' @param intervals Whether to shade confidence intervals.
#' @param subtype The subtype to show.
#' @param max_genes,max_sets The most genes, or gene sets, to draw.
#' @return `x`, invisibly. `subtype_colors()` returns colours named by subtype.
#' @examples
#' cohort <- add_survival(tcga_acc(), "COC")
#' plot_survival(cohort, "COC")
#' subtype_colors(cohort, "COC")
#' @export
plot_survival <- function(x, groupby, intervals, file) draw("pl.survival", given())

#' @rdname plot_survival
#' @export
plot_network <- function(x, groupby, subtype, max_genes, file) draw("pl.network", given())

#' @rdname plot_survival
#' @export
plot_enrichment <- function(x, groupby, subtype, max_sets, file) draw("pl.enrichment", given())

#' @rdname plot_survival
#' @export
subtype_colors <- function(x, groupby) unlist(ask("pl.palette", given()))

#' Plot a model of phenotypes
#'
#' `plot_subgroups()` shows each subgroup's profile, `plot_mutual_information()` what
#' [add_mutual_information()] kept, and `plot_model_comparison()` the search over sizes and what
#' [add_comparison()] kept.
#'
#' @inheritParams mutual_information
#' @inheritParams plot.stratomics
#' @param n_variables The number of variables to show, if none are named.
#' @return `x`, invisibly.
#' @examples
#' fit <- product_multinomial(tcga_acc(), c("age", "stage", "sex"), views = character(), n_classes = 2)
#' plot_subgroups(fit, "age")
#' @export
plot_subgroups <- function(x, variables, key, file) draw("pl.subgroups", given())

#' @rdname plot_subgroups
#' @export
plot_mutual_information <- function(x, key, variables, n_variables, file) draw("pl.mutual_information", given())

#' @rdname plot_subgroups
#' @export
plot_model_comparison <- function(x, key, file) draw("pl.model_comparison", given())

draw <- function(name, arguments) {
  file <- arguments[["file"]]
  arguments$file <- NULL
  if (is.null(file)) {
    path <- tempfile(fileext = ".png")
    on.exit(unlink(path))
    margins <- graphics::par(mar = rep(0, 4))
    on.exit(graphics::par(margins), add = TRUE)
    # A PDF device reports 72 pixels an inch, which would blur the text.
    resolution <- max(200, grDevices::dev.size("px") / grDevices::dev.size("in"))
    ask("_r_exchange.draw", c(arguments, list(plot = name, path = path, pixels = graphics::par("fin") * resolution)))
    picture <- png::readPNG(path, native = TRUE)
    graphics::plot.new()
    graphics::plot.window(c(0, ncol(picture)), c(0, nrow(picture)), asp = 1, xaxs = "i", yaxs = "i")
    graphics::rasterImage(picture, 0, 0, ncol(picture), nrow(picture))
  } else {
    ask("_r_exchange.draw", c(arguments, list(plot = name, path = file)))
  }
  invisible(arguments[["x"]])
}
