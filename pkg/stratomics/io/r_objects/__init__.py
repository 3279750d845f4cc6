"""R's objects as tables, views and cohorts. Nothing here needs R: `stratomics.r` adds live objects."""
