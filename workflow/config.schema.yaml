$schema: "https://json-schema.org/draft/2020-12/schema"
type: object
additionalProperties: false
properties:
  <<: &settings
    seeds: {type: integer, minimum: 1, maximum: 1000}
    threshold: {type: number, exclusiveMinimum: 0, maximum: 2}
    preset: {enum: [quick, paper]}
    backbone: {type: string, minLength: 1}
    features: {type: [string, "null"]}
    epochs: {type: [integer, "null"], minimum: 1}
    learning_rate: {type: [number, "null"], exclusiveMinimum: 0}
    decoder: {type: [boolean, "null"]}
    self_check: {type: boolean}
    device: {enum: [auto, cpu, cuda]}
    seeds_per_job: {type: [integer, "null"], minimum: 1}
    image_size: {type: integer, minimum: 4, maximum: 1024}
    label_column: {type: [string, "null"]}
    image_column: {type: [string, "null"]}
    split_column: {type: [string, "null"]}
    group_column: {type: [string, "null"]}

  datasets:
    type: [object, "null"]
    additionalProperties:
      type: [string, object]
      required: [source]
      additionalProperties: false
      properties:
        <<: *settings
        source: {type: string}

  paper_datasets: {type: array, minItems: 1, items: {enum: [mnist, fashion, svhn, cifar10]}}
  poc_image: {type: integer, minimum: 0}
  poc_label: {type: string}
  detection:
    type: [object, "null"]
    additionalProperties: false
    required: [source, truth_column, label_columns]
    properties:
      source: {type: string}
      truth_column: {type: string}
      label_columns: {type: array, minItems: 1, items: {type: string}}
      features: {type: string}

  # `ghost audit` sets this: one source, with its results in the working directory.
  audit_here: {type: string}
