library(testthat)
library(stratomics)

test_check("stratomics")
