# Makes genes.tsv.gz from the Bioconductor package org.Hs.eg.db. Run it in this folder: Rscript extract.R
suppressMessages(library(org.Hs.eg.db))
query <- function(sql) DBI::dbGetQuery(org.Hs.eg_dbconn(), sql)
chromosomes <- c(1:22, "X", "Y", "MT")

genes <- query("SELECT _id AS id, gene_id AS entrez, symbol, gene_type AS type
                FROM genes JOIN gene_info USING (_id) JOIN genetype USING (_id)")
first <- function(table, column) table[[column]][match(genes$id, table$id)]
joined <- function(table, column) {
  text <- tapply(table[[column]], table$id, function(x) paste(unique(x), collapse = " "))
  unname(text[as.character(genes$id)])
}

# A pseudoautosomal gene is listed under X.
genes$chromosome <- first(query("SELECT _id AS id, chromosome FROM chromosomes ORDER BY chromosome"), "chromosome")
location <- first(query("SELECT _id AS id, cytogenetic_location AS band FROM cytogenetic_locations"), "band")
genes$band <- ifelse(grepl("^[0-9XY]+[pq]", location), sub("^[0-9XY]+([pq][0-9.]*).*", "\\1", location), NA)

# Where several genes claim an Ensembl id, it goes to the coding one, and then to the oldest.
ensembl <- merge(query("SELECT _id AS id, ensembl_id FROM ensembl"), genes)
ensembl <- ensembl[order(ensembl$type != "protein-coding", as.integer(ensembl$entrez), ensembl$ensembl_id), ]
genes$ensembl <- joined(ensembl[!duplicated(ensembl$ensembl_id), ], "ensembl_id")

named <- !startsWith(genes$symbol, "LOC") & !genes$type %in% c("biological-region", "unknown", "tRNA")
genes <- genes[genes$chromosome %in% chromosomes & (named | !is.na(genes$ensembl) | genes$type == "protein-coding"), ]
genes <- genes[order(as.integer(genes$entrez)), ]
genes <- genes[!duplicated(genes$symbol), ]

# Only an alias that names one gene, and is no gene's symbol, is of use.
aliases <- query("SELECT _id AS id, alias_symbol AS alias FROM alias")
aliases$alias <- toupper(aliases$alias)
aliases <- unique(aliases[aliases$id %in% genes$id & grepl("^[A-Z][A-Z0-9.@-]+$", aliases$alias), ])
shared <- c(aliases$alias[duplicated(aliases$alias)], toupper(genes$symbol))
genes$aliases <- joined(aliases[!aliases$alias %in% shared, ], "alias")

# Rows are in genome order. A gene without a position stands in the middle of its band.
starts <- query("SELECT _id AS id, seqname, MIN(ABS(start_location)) AS start
                 FROM chromosome_locations GROUP BY _id, seqname")
start <- starts$start[match(paste(genes$id, genes$chromosome), paste(starts$id, starts$seqname))]
place <- paste0(genes$chromosome, genes$band)
placed <- !is.na(start)
middle <- vapply(unique(place), function(band) {
  as.numeric(median(start[placed & startsWith(place, band) & genes$chromosome == sub("([pq].*|NA)$", "", band)]))
}, 0)
start[!placed] <- middle[place[!placed]]
genes <- genes[order(match(genes$chromosome, chromosomes), substr(genes$band, 1, 1), start), ]

file <- gzfile("genes.tsv.gz", "w", compression = 9)
columns <- c("symbol", "entrez", "ensembl", "chromosome", "band", "aliases")
write.table(genes[columns], file, sep = "\t", quote = FALSE, row.names = FALSE, na = "")
close(file)
