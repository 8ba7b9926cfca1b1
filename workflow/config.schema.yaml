# Made from the settings model by `make schema`, for editors.
$defs:
  DataSet:
    additionalProperties: false
    properties:
      label_column:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: The column of labels.
        title: Label Column
      image_column:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: The column of paths or image bytes.
        title: Image Column
      split_column:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: The column that says train, val or test; 'none' trains on every
          row.
        title: Split Column
      group_column:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: The column of groups in which all true labels differ.
        title: Group Column
      together_column:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: The column of patients, videos or sites, each of which is held
          out as one.
        title: Together Column
      task:
        default: auto
        description: What an image is labelled with. By default the source tells.
        enum: [auto, classes, tags, boxes, masks]
        title: Task
        type: string
      void:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: The classes, values or colours of masks that are no class, such
          as '11'; or 'none'.
        title: Void
      mask_values:
        default: auto
        description: Whether a mask's values are classes or number its objects. By
          default they tell.
        enum: [auto, classes, instances]
        title: Mask Values
        type: string
      annotator_column:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: In a table with a row for each answer, the column of who gave
          it; or 'none'.
        title: Annotator Column
      answer_columns:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: A column for each annotator's answers, as 'ann,bob' or 'rater_*'.
        title: Answer Columns
      vote_columns:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: 'Counts of votes: a column for each class, as ''cat,dog'' or
          ''votes_*'', or one of lists.'
        title: Vote Columns
      image_root:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: The folder in which a table's images lie.
        title: Image Root
      subset:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: One configuration, or one folder, of a source with several.
        title: Subset
      class_level:
        anyOf:
        - {minimum: 1, type: integer}
        - {type: 'null'}
        default: null
        description: Which folder of an image's path is its class, from 1; else it
          is worked out.
        title: Class Level
      image_size: {default: 128, description: 'The largest side kept for the page,
          in pixels.', minimum: 1, title: Image Size, type: integer}
      backbone: {default: auto, description: 'small, paper or densenet (from scratch);
          a timm name, a Hugging Face repository or a local folder (frozen); or auto.',
        minLength: 1, title: Backbone, type: string}
      feature_size:
        anyOf:
        - {maximum: 1024, minimum: 16, type: integer}
        - {type: 'null'}
        default: null
        description: The side that a frozen backbone sees; else chosen from the images.
        title: Feature Size
      features:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: 'Your own features: Parquet or .npz with ids, or .npy in the
          source''s order.'
        title: Features
      probabilities:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: Your own model's held-out class probabilities, in the same forms
          or as CSV.
        title: Probabilities
      proposals: {default: true, description: 'Look for missing and loose boxes, and
          for wrong masks.', title: Proposals, type: boolean}
      predictions:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: 'Your own detector''s held-out boxes: COCO results, or YOLO text
          with confidences.'
        title: Predictions
      thorough: {default: false, description: Also ask a vision-language model which
          class's name fits each doubtful image., title: Thorough, type: boolean}
      descriptions:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: 'For --thorough: a CSV file with the columns class and description.'
        title: Descriptions
      thorough_model: {default: google/siglip-base-patch16-224, description: A SigLIP
          repository or local folder., minLength: 1, title: Thorough Model, type: string}
      evidence:
        default: all
        description: Whose labels speak for the other images.
        enum: [all, train]
        title: Evidence
        type: string
      decisions:
        anyOf:
        - items: {type: string}
          type: array
        - {type: string}
        - {type: 'null'}
        default: null
        description: A reviewer's decisions, which are learnt from and not asked again.
          May be repeated.
        title: Decisions
      self_check: {default: true, description: 'Plant errors in a separate run, and
          see how many come back.', title: Self Check, type: boolean}
      preset:
        default: auto
        description: 'quick; long, which trains four times as long; or paper: its
          network, 250 epochs. auto is quick, but long for mnist.'
        enum: [auto, quick, long, paper]
        title: Preset
        type: string
      seeds: {default: 20, description: The size of the ghost ensemble., maximum: 1000,
        minimum: 1, title: Seeds, type: integer}
      threshold: {default: 0.1, description: The ghost distance under which a seed
          has a hit., exclusiveMinimum: 0, maximum: 2, title: Threshold, type: number}
      epochs:
        anyOf:
        - {minimum: 1, type: integer}
        - {type: 'null'}
        default: null
        description: Of each run; else the preset's.
        title: Epochs
      learning_rate:
        anyOf:
        - {exclusiveMinimum: 0, type: number}
        - {type: 'null'}
        default: null
        description: Its peak; else the preset's.
        title: Learning Rate
      decoder:
        anyOf:
        - {type: boolean}
        - {type: 'null'}
        default: null
        description: Add the paper's reconstruction loss.
        title: Decoder
      device:
        default: auto
        description: Where networks run.
        enum: [auto, cpu, cuda]
        title: Device
        type: string
      seeds_per_job:
        anyOf:
        - {minimum: 1, type: integer}
        - {type: 'null'}
        default: null
        description: 5, or 1 with the paper's preset.
        title: Seeds Per Job
      cache:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        description: The folder of the cache, or 'none' to share nothing between audits.
        title: Cache
      images_per_job: {default: 20000, description: 'Of features, when Snakemake runs
          the audit.', minimum: 1, title: Images Per Job, type: integer}
      source: {title: Source, type: string}
    required: [source]
    title: DataSet
    type: object
  Detection:
    additionalProperties: false
    properties:
      source: {title: Source, type: string}
      truth_column: {title: Truth Column, type: string}
      label_columns:
        items: {type: string}
        minItems: 1
        title: Label Columns
        type: array
      features:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
        title: Features
    required: [source, truth_column, label_columns]
    title: Detection
    type: object
additionalProperties: false
properties:
  label_column:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: The column of labels.
    title: Label Column
  image_column:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: The column of paths or image bytes.
    title: Image Column
  split_column:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: The column that says train, val or test; 'none' trains on every row.
    title: Split Column
  group_column:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: The column of groups in which all true labels differ.
    title: Group Column
  together_column:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: The column of patients, videos or sites, each of which is held out
      as one.
    title: Together Column
  task:
    default: auto
    description: What an image is labelled with. By default the source tells.
    enum: [auto, classes, tags, boxes, masks]
    title: Task
    type: string
  void:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: The classes, values or colours of masks that are no class, such as
      '11'; or 'none'.
    title: Void
  mask_values:
    default: auto
    description: Whether a mask's values are classes or number its objects. By default
      they tell.
    enum: [auto, classes, instances]
    title: Mask Values
    type: string
  annotator_column:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: In a table with a row for each answer, the column of who gave it;
      or 'none'.
    title: Annotator Column
  answer_columns:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: A column for each annotator's answers, as 'ann,bob' or 'rater_*'.
    title: Answer Columns
  vote_columns:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: 'Counts of votes: a column for each class, as ''cat,dog'' or ''votes_*'',
      or one of lists.'
    title: Vote Columns
  image_root:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: The folder in which a table's images lie.
    title: Image Root
  subset:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: One configuration, or one folder, of a source with several.
    title: Subset
  class_level:
    anyOf:
    - {minimum: 1, type: integer}
    - {type: 'null'}
    default: null
    description: Which folder of an image's path is its class, from 1; else it is
      worked out.
    title: Class Level
  image_size: {default: 128, description: 'The largest side kept for the page, in
      pixels.', minimum: 1, title: Image Size, type: integer}
  backbone: {default: auto, description: 'small, paper or densenet (from scratch);
      a timm name, a Hugging Face repository or a local folder (frozen); or auto.',
    minLength: 1, title: Backbone, type: string}
  feature_size:
    anyOf:
    - {maximum: 1024, minimum: 16, type: integer}
    - {type: 'null'}
    default: null
    description: The side that a frozen backbone sees; else chosen from the images.
    title: Feature Size
  features:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: 'Your own features: Parquet or .npz with ids, or .npy in the source''s
      order.'
    title: Features
  probabilities:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: Your own model's held-out class probabilities, in the same forms
      or as CSV.
    title: Probabilities
  proposals: {default: true, description: 'Look for missing and loose boxes, and for
      wrong masks.', title: Proposals, type: boolean}
  predictions:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: 'Your own detector''s held-out boxes: COCO results, or YOLO text
      with confidences.'
    title: Predictions
  thorough: {default: false, description: Also ask a vision-language model which class's
      name fits each doubtful image., title: Thorough, type: boolean}
  descriptions:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: 'For --thorough: a CSV file with the columns class and description.'
    title: Descriptions
  thorough_model: {default: google/siglip-base-patch16-224, description: A SigLIP
      repository or local folder., minLength: 1, title: Thorough Model, type: string}
  evidence:
    default: all
    description: Whose labels speak for the other images.
    enum: [all, train]
    title: Evidence
    type: string
  decisions:
    anyOf:
    - items: {type: string}
      type: array
    - {type: string}
    - {type: 'null'}
    default: null
    description: A reviewer's decisions, which are learnt from and not asked again.
      May be repeated.
    title: Decisions
  self_check: {default: true, description: 'Plant errors in a separate run, and see
      how many come back.', title: Self Check, type: boolean}
  preset:
    default: auto
    description: 'quick; long, which trains four times as long; or paper: its network,
      250 epochs. auto is quick, but long for mnist.'
    enum: [auto, quick, long, paper]
    title: Preset
    type: string
  seeds: {default: 20, description: The size of the ghost ensemble., maximum: 1000,
    minimum: 1, title: Seeds, type: integer}
  threshold: {default: 0.1, description: The ghost distance under which a seed has
      a hit., exclusiveMinimum: 0, maximum: 2, title: Threshold, type: number}
  epochs:
    anyOf:
    - {minimum: 1, type: integer}
    - {type: 'null'}
    default: null
    description: Of each run; else the preset's.
    title: Epochs
  learning_rate:
    anyOf:
    - {exclusiveMinimum: 0, type: number}
    - {type: 'null'}
    default: null
    description: Its peak; else the preset's.
    title: Learning Rate
  decoder:
    anyOf:
    - {type: boolean}
    - {type: 'null'}
    default: null
    description: Add the paper's reconstruction loss.
    title: Decoder
  device:
    default: auto
    description: Where networks run.
    enum: [auto, cpu, cuda]
    title: Device
    type: string
  seeds_per_job:
    anyOf:
    - {minimum: 1, type: integer}
    - {type: 'null'}
    default: null
    description: 5, or 1 with the paper's preset.
    title: Seeds Per Job
  cache:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: The folder of the cache, or 'none' to share nothing between audits.
    title: Cache
  images_per_job: {default: 20000, description: 'Of features, when Snakemake runs
      the audit.', minimum: 1, title: Images Per Job, type: integer}
  datasets:
    anyOf:
    - additionalProperties:
        anyOf:
        - {$ref: '#/$defs/DataSet'}
        - {type: string}
      type: object
    - {type: 'null'}
    default: null
    description: Your own data, by name.
    title: Datasets
  paper_datasets:
    default: [mnist, fashion]
    description: The sets to compare with the paper.
    items:
      enum: [mnist, fashion, svhn, cifar10]
      type: string
    minItems: 1
    title: Paper Datasets
    type: array
  poc_image: {default: 0, description: The MNIST image that gets a wrong label., minimum: 0,
    title: Poc Image, type: integer}
  poc_label: {default: '0', description: The label that it gets., title: Poc Label,
    type: string}
  detection:
    anyOf:
    - {$ref: '#/$defs/Detection'}
    - {type: 'null'}
    default: null
    description: A table of yours to benchmark on.
  bench_data:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: The folder of the benchmarks' data sets.
    title: Bench Data
  audit_here:
    anyOf:
    - {type: string}
    - {type: 'null'}
    default: null
    description: 'Set by `ghost audit`: one source, with results in the working directory.'
    title: Audit Here
title: Config
type: object
