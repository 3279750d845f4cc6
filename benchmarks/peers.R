# The scoreboard's peers in R; see peers.py. Arguments: the package, a folder of views as raw doubles,
# the number of patients, and a seed.

arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[2]
n_patients <- as.integer(arguments[3])
seed <- as.integer(arguments[4])
set.seed(seed)

views <- lapply(list.files(folder, full.names = TRUE), function(path) {
  values <- readBin(path, "double", file.size(path) / 8)
  matrix(values, ncol = n_patients, dimnames = list(NULL, seq_len(n_patients)))
})

nemo <- function() {
  library(SNFtool)
  labels <- NEMO::nemo.clustering(lapply(views, function(view) view[, !is.na(view[1, ])]))
  labels[as.character(seq_len(n_patients))]
}

# Ward linkage on Pearson distance, and the number with the least share of ambiguous pairs (PAC).
consensus <- function() {
  joined <- do.call(rbind, lapply(views, function(view) replace(view, is.na(view), 0) / sqrt(nrow(view))))
  pdf(NULL)
  fits <- ConsensusClusterPlus::ConsensusClusterPlus(
    as.dist(1 - cor(joined)),
    maxK = 10, reps = 100, innerLinkage = "ward.D2", finalLinkage = "ward.D2", seed = seed + 1
  )[-1]
  ambiguous <- vapply(fits, function(fit) mean(abs(fit$consensusMatrix - 0.5) < 0.4), numeric(1))
  fits[[which.min(ambiguous)]]$consensusClass
}

labels <- if (arguments[1] == "NEMO") nemo() else consensus()
write.csv(unname(labels), file.path(folder, "labels.csv"))
