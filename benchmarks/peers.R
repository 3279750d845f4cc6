# The scoreboard's peers in R; see peers.py. Arguments: the package, a folder of views as raw doubles,
# the number of patients, a seed, and the number of subtypes (0 lets the method choose).

arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[2]
n_patients <- as.integer(arguments[3])
set.seed(as.integer(arguments[4]))
n_subtypes <- as.integer(arguments[5])

views <- lapply(list.files(folder, full.names = TRUE), function(path) {
  values <- readBin(path, "double", file.size(path) / 8)
  matrix(values, ncol = n_patients, dimnames = list(NULL, seq_len(n_patients)))
})

nemo <- function() {
  library(SNFtool)
  NEMO::nemo.clustering(views, num.clusters = if (n_subtypes > 0) n_subtypes else NA)
}

# 300 iterations, not the package's 2,200, which would take hours here. K factors give K + 1 subtypes.
icluster <- function() {
  fits <- lapply(if (n_subtypes > 0) n_subtypes - 1 else 1:5, function(n_factors) {
    iClusterPlus::iClusterBayes(
      t(views[[1]]), t(views[[2]]),
      type = c("gaussian", "gaussian"), K = n_factors, n.burnin = 150, n.draw = 150
    )
  })
  fits[[which.min(vapply(fits, function(fit) fit$BIC, numeric(1)))]]$clusters
}

labels <- if (arguments[1] == "NEMO") nemo() else icluster()
write.csv(unname(labels), file.path(folder, "labels.csv"))
