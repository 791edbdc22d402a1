"""The structure of a report: sections, form fields, check boxes and tables."""
