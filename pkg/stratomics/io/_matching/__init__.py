"""From views and clinical tables to one cohort."""
