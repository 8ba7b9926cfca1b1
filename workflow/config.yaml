# The defaults. Override them with `--config seeds=5` or `--configfile yours.yaml`.
# docs/configuration.md explains each key; null means "as the preset or the source says".
seeds: 20
threshold: 0.1
preset: quick
backbone: auto
features: null
epochs: null
learning_rate: null
decoder: null
self_check: true
device: auto
seeds_per_job: null
image_size: 128
label_column: null
image_column: null
split_column: null
group_column: null

# Your own data, as results/<name>/. An entry may override any key above:
#   datasets:
#     photos: path/to/photos
#     shop: {source: shop.csv, label_column: category, seeds: 10}
datasets: {}

# results/paper/: the sets to compare, and which MNIST image gets which wrong label.
paper_datasets: [mnist, fashion]
poc_image: 0
poc_label: "0"

# results/bench/detection.png: {source, truth_column, label_columns, features}
detection: null
