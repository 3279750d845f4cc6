# Writes this folder's .rds files. Run it from here, with the R package of commit 81fde51 installed.
library(stratomics)
for (path in list.files(pattern = "[.]h5mu$")) {
  saveRDS(read_h5mu(path), sub("h5mu$", "rds", path), compress = "xz")
}
