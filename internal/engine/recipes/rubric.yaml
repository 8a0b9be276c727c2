# A judge grades each row's own rubric, added up as QuarkMedBench does.
rewards:
  quality: {type: rubric}
