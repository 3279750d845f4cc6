# Writes this folder's tables from MultiAssayExperiment's miniACC. Run it here: Rscript extract.R

suppressPackageStartupMessages(library(MultiAssayExperiment))
data("miniACC", package = "MultiAssayExperiment")

save_table <- function(table, id_name, file) {
  table <- data.frame(rownames(table), table, check.names = FALSE)
  names(table)[1] <- id_name
  write.table(table, gzfile(file, compression = 9), sep = "\t", quote = FALSE, row.names = FALSE)
}

experiments <- c(cn = "gistict", expression = "RNASeq2GeneNorm", mutations = "Mutations")
for (view in names(experiments)) {
  values <- assays(miniACC)[[experiments[[view]]]]
  samples <- mapToList(sampleMap(miniACC))[[experiments[[view]]]]
  colnames(values) <- samples$primary[match(colnames(values), samples$colname)]
  stopifnot(!anyDuplicated(colnames(values)))
  save_table(t(values), "patient", paste0(view, ".tsv.gz"))
}

genes <- rowData(miniACC[["gistict"]])
save_table(
  data.frame(
    chromosome = sub("[pq].*", "", genes$Cytoband),
    cytoband = genes$Cytoband,
    row.names = rownames(genes)
  ),
  "gene", "genes.tsv.gz"
)

patients <- as.data.frame(colData(miniACC))
died <- patients$vital_status == 1
save_table(
  data.frame(
    age = patients$years_to_birth,
    sex = patients$gender,
    stage = toupper(sub("stage ", "", patients$pathologic_stage)),
    t_stage = toupper(patients$pathology_T_stage),
    n_stage = toupper(patients$pathology_N_stage),
    residual_tumor = toupper(patients$residual_tumor),
    histology = patients$Histology,
    purity = patients$purity,
    ploidy = patients$ploidy,
    COC = patients$COC,
    C1A_C1B = patients$C1A.C1B,
    mrna_cluster = patients$mRNA_K4,
    cn_cluster = patients$SCNA.cluster,
    methylation_cluster = patients$MethyLevel,
    os_days = ifelse(died, patients$days_to_death, patients$days_to_last_followup),
    os_event = patients$vital_status,
    row.names = rownames(patients)
  ),
  "patient", "clinical.tsv.gz"
)
