# Writes the .rds files of the R tests. Run it from here, with the R package of commit 81fde51 installed.
library(stratomics)
folder <- "../../../r_wrappers/tests/testthat/format1"
for (path in list.files(pattern = "[.]h5mu$")) {
  saveRDS(read_h5mu(path), file.path(folder, sub("h5mu$", "rds", path)), compress = "xz")
}
