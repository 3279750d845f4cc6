# The R half of interfaces.py, which runs it in a folder of inputs: times the calls in calls.json.

library(stratomics)
options(stratomics.verbose = FALSE, warn = -1)
job <- jsonlite::read_json("calls.json")

files <- Sys.glob("*.h5mu")
objects <- c(job$sizes, stats::setNames(lapply(files, read_h5mu), tools::file_path_sans_ext(files)))
objects <- c(objects, list(views = objects$raw$views, obs = objects$raw$obs), objects$raw$obs[c("age", "site")])
objects$signature <- read_signature("signature.json")
objects$validation <- validate_subtypes(objects$signature, objects$new, refit = FALSE)
resolve <- function(value) {
  if (is.character(value) && startsWith(value, "@")) objects[[substring(value, 2)]] else value
}

# The least of three runs, or of as many as use up `enough` seconds. The first may pay for imports, and for
# converting the cohort's matrices.
seconds <- function(work, prepare, enough = 1) {
  times <- numeric()
  while (length(times) < 3 && sum(times) < enough) {
    prepare()
    start <- proc.time()
    work()
    times <- c(times, sum((proc.time() - start)[c("user.self", "sys.self")]))
  }
  min(times)
}

# A finding has a second wrapper, add_NAME(), which returns the cohort instead of the answer.
wrappers <- stratomics:::counterparts()
wrappers <- wrappers[!startsWith(names(wrappers), "add_")]
invisible(psdf(simulate_fusion(n_patients = 20), n_chains = 2))
forget <- reticulate::import("stratomics._models.classifier.remembering")$forget

times <- Map(function(name, call) {
  arguments <- lapply(c(call[[1]], call[[2]]), resolve)
  if ("rng" %in% names(arguments)) names(arguments)[names(arguments) == "rng"] <- "seed"
  wrapper <- get(names(wrappers)[match(sub(", again$", "", name), wrappers)], asNamespace("stratomics"))
  if (startsWith(name, "pl.") && !name %in% c("pl.palette", "pl.data")) {
    grDevices::png(tempfile(), width = 1280, height = 960, res = 200)
    on.exit(grDevices::dev.off())
  }
  seconds(function() do.call(wrapper, arguments), function() if (!endsWith(name, ", again")) forget())
}, names(job$calls), job$calls)
jsonlite::write_json(times, "times.json", auto_unbox = TRUE)
