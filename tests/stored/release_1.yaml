# What the first release offered. All of it must keep working.
commands:
  audit: --out --seeds --epochs --cores --preset --backbone --features --label-column --image-column --split-column
    --group-column --image-size --threshold --learning-rate --decoder --no-decoder --self-check --no-self-check
    --device --seeds-per-job --profile --account --partition --gpu-partition
  probabilities: --out
  apply: --out --merge --accept-above
  assign: --group-column --id-column --out
  fetch: --receipt
  decode: --out --label-column --image-column --split-column --group-column --image-size --cores
  plan: --preset --backbone --features --epochs --learning-rate --decoder --no-decoder --seeds --cores
  prepare: --device
  train: --role --seeds --first --last --device --receipt
  aggregate: --seeds --threshold
  neighbours: ''
  twins: ''
  judge: --planted
  conclude: --self-check --no-self-check
  plot: ''
  report: ''
  bench loss: --out --device --quick --max-seconds
  bench training: --out --device --quick
  bench scale: --out --quick
  bench detection: --out --truth-column --label-column --plant --swap --features --backbone --seeds --epochs
    --self-check --no-self-check
  paper analyses: ''
  paper surfaces: ''
  paper relabel: --ghosts --image --label --first --last --decoder --no-decoder --device --receipt
  paper poc: --out --image --label --seeds
  paper compare: --out --poc
  paper hungarian: --out
names:
  ghost:GhostError: ''
  ghost:GhostLoss: ghost backend reduction validate
  ghost:HitOrMiss: in_features num_classes n
  ghost:assign_distinct: probabilities names
  ghost:audit: source out cores profile account partition gpu_partition snakemake_args
  ghost:class_probabilities: folder
  ghost:general_ghost_loss: predictions labels label_loss other_loss significant class_weights ghost reduction
    validate
  ghost:ghost_bce_loss: logits labels class_weights ghost reduction validate
  ghost:ghost_loss: z labels ghost backend reduction validate
  ghost:ghost_margin_loss: capsules labels margins other_weight class_weights ghost reduction validate
  ghost:hom_distance: z backend
  ghost.kernels:ghost_loss: z labels ghost backend reduction validate
  ghost.kernels:hom_distance: z backend
  ghost.groups.table:assign_by_group: probabilities groups
  ghost.groups.assign:most_confident: candidates
  ghost.kernels:loss_and_gradient: z labels ghost scale backend
  ghost.kernels:resolve_backend: backend device
rules: aggregate neighbours twins judge self_check conclude bench_speed bench_detection fetch decode plan
  prepare matrix_figures verdict_figures review_page analyses loss_surfaces train_relabelled proof_of_concept
  comparison paper hungarian train
config:
  seeds: 20
  threshold: 0.1
  preset: auto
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
  datasets: {}
  paper_datasets:
  - mnist
  - fashion
  poc_image: 0
  poc_label: '0'
  detection: null
