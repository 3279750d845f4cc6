# The R package. The Makefile includes this, and provides $(VENV) with stratomics installed in it.

VENV ?= .venv
R_DEBIAN := r-base-dev r-bioc-biobase r-bioc-complexheatmap r-bioc-dnacopy r-bioc-limma \
	r-bioc-multiassayexperiment r-bioc-summarizedexperiment r-cran-coda r-cran-ggplot2 r-cran-knitr \
	r-cran-lintr r-cran-matrix r-cran-png r-cran-processx \
	r-cran-reticulate r-cran-rmarkdown r-cran-survival r-cran-testthat r-cran-withr \
	libffi-dev libtirpc-dev chromium pandoc qpdf
R_RETICULATE := $(CURDIR)/.renv
R_CURRENT := $(CURDIR)/.renv-current
R_PYTHON = RETICULATE_PYTHON="$(abspath $(VENV))/bin/python"
R_SCRATCH = set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; mkdir "$$work/library"
R_LOOSE_SCRIPTS := $(abspath $(wildcard pkg/stratomics/r/*.R pkg/stratomics/*/*/*.R benchmarks/*.R))
R_NEEDS_PYTHON = "$(VENV)/bin/python" -c "import stratomics"

.PHONY: r-setup r-test r-test-current r-docs

# Debian's own reticulate is too old for numpy 2, but it brings the packages that the newer one needs.
r-setup:
	@if command -v dpkg >/dev/null; then \
		missing=$$(for name in $(R_DEBIAN); do \
			dpkg-query -W -f='$${Status}' $$name 2>/dev/null | grep -q 'ok installed' || echo $$name; done); \
		if [ -n "$$missing" ]; then \
			as_root=$$([ "$$(id -u)" = 0 ] || echo sudo); \
			$$as_root apt-get update -qq && $$as_root env DEBIAN_FRONTEND=noninteractive \
				apt-get install -y -qq --no-install-recommends $$missing; \
		fi; \
	elif ! Rscript -e 'invisible(lapply(c("lintr", "limma", "MultiAssayExperiment"), loadNamespace))'; then \
		echo "Install R, pandoc and Chromium, then lintr and the packages in r_wrappers/DESCRIPTION." >&2; \
		exit 1; \
	fi
	@R_LIBS="$(R_RETICULATE)/lib/R/library:$$R_LIBS" \
		Rscript -e 'quit(status = packageVersion("reticulate") < "1.38")' || \
	if command -v micromamba >/dev/null && Rscript --version 2>&1 | grep -q 'version 4\.2\.'; then \
		micromamba create -q -y -p "$(R_RETICULATE)" -c conda-forge --no-deps 'r-reticulate=1.38.0=r42*'; \
	else \
		echo "reticulate 1.38 or later is needed: run install.packages(\"reticulate\") in R." >&2; exit 1; \
	fi

# The build runs the vignette, and the check the examples and tests; an empty repository keeps the check offline.
# The last step runs the tutorial from the installed tarball alone.
r-test: r-setup
	$(R_NEEDS_PYTHON)
	@$(R_SCRATCH); cd "$$work"; \
	export $(R_PYTHON) R_LIBS="$$work/library:$(R_RETICULATE)/lib/R/library:$$R_LIBS"; \
	R CMD build "$(CURDIR)/r_wrappers"; \
	R CMD INSTALL --library=library stratomics_*.tar.gz; \
	Rscript -e 'options(lintr.linter_file = "$(CURDIR)/r_wrappers/.lintr")' \
		-e 'lints <- c(list(lintr::lint_package("$(CURDIR)/r_wrappers")), lapply(commandArgs(TRUE), lintr::lint))' \
		-e 'for (found in lints) print(found); quit(status = sum(lengths(lints)) > 0)' $(R_LOOSE_SCRIPTS); \
	mkdir -p src/contrib; touch src/contrib/PACKAGES; \
	echo "options(repos = c(CRAN = 'file://$$work'))" > offline.R; \
	R_PROFILE_USER="$$work/offline.R" _R_CHECK_TESTS_NLINES_=0 R CMD check --no-manual --no-vignettes stratomics_*.tar.gz; \
	grep '^\[ FAIL' stratomics.Rcheck/tests/testthat.Rout | tail -1; \
	if grep -E '^Status:.*(ERROR|WARNING)' stratomics.Rcheck/00check.log; then exit 1; fi; \
	"$(abspath $(VENV))/bin/pytest" -q -p no:cacheprovider "$(CURDIR)/tests/tutorial_in_r.py"

# conda-forge has no Bioconductor, so those packages come from Debian's library, which is searched last.
# R's libcurl is loaded before Python, which would bring in the system's older OpenSSL and leave curl unusable.
r-test-current: r-setup
	$(R_NEEDS_PYTHON)
	test -x "$(R_CURRENT)/bin/R" || micromamba create -q -y -p "$(R_CURRENT)" -c conda-forge \
		r-base r-coda r-matrix r-reticulate r-survival r-testthat
	@$(R_SCRATCH); \
	export $(R_PYTHON) R_LIBS="$$work/library:$(R_CURRENT)/lib/R/library:/usr/lib/R/site-library"; \
	"$(R_CURRENT)/bin/R" CMD INSTALL --library="$$work/library" r_wrappers; \
	cp -R r_wrappers/tests "$$work"; cd "$$work/tests"; \
	"$(R_CURRENT)/bin/Rscript" -e 'R.version.string; invisible(libcurlVersion())' -e 'source("testthat.R")'

# Needs roxygen2.
r-docs:
	R_LIBS="$(R_RETICULATE)/lib/R/library:$$R_LIBS" Rscript -e 'roxygen2::roxygenise("r_wrappers")'
