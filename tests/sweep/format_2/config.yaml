name: clique_rdpg
study: engine.studies.clique.rdpg.CliqueRdpg
device: auto
output_dir: format_2
workers: null
batch_size: 1
shards: 1
seed: 0
cliques:
- full
sizes:
- sqrt
methods:
- gee_modularity
replicates: 2
epochs: 200
hidden: 32
learning_rate: 0.01
cpm_resolution: density
leiden: native
n:
- 30
dims:
- 2
coupling: shared
