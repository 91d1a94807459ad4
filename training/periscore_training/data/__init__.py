"""From tables to the rows that training fits and calibrates on."""
