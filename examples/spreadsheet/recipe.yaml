rewards:
  correct: {type: spreadsheet, folder: workbooks}
