"""From samples to patients, across views."""
