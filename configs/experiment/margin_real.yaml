# @package _global_
study: engine.studies.margin.real.MarginReal
graphs: ${budgets.${budget}.graphs}
replicates: ${budgets.${budget}.replicates} # Seeds of the audit
methods: null # Clustering methods to score beside the labels: names, or module:function

budgets:
  full:
    graphs: [karate, cora, citeseer, polblogs, email_eu, amazon_photo, pubmed, amazon_computers]
    replicates: 5
  quick:
    graphs: [karate, cora, citeseer, polblogs, email_eu]
    replicates: 1
