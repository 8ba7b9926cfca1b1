# One machine with GPUs. Each job takes the next GPU, and trains its seeds as one stacked model.
cores: all
config:
  device: cuda
  seeds_per_job: 10
