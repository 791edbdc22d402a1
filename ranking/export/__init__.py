"""Study tables, and their CSV and XLSX files."""
