# Spreadsheets: 1 if the program turns ID/input.xlsx, under this folder, into a match for ID/golden.xlsx.
rewards:
  correct: {type: spreadsheet}
