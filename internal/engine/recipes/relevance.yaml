# RAG-Match: a judge works out what the query needs, and then grades each document.
#
# A row's prompt is the query, and its responses are the documents. Passages in
# the column evidence ground the judge. Grades 0 to 3 become rewards from 0 to 1.
rewards:
  relevant: {type: relevance}
