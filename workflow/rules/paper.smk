from ghost.paper.proof_recipe import proof_recipe
from ghost.results.plan import Plan

MNIST = "results/mnist"
POC_JOB = "poc_{ghosts}_{decoder}_{first}-{last}"
# More wrong labels cost no time, and show whether the chosen image is typical. The paper has none.
POC_OTHERS = 0 if CONFIG.preset == "paper" else 20
POC_FLAGS = shlex.join(
    [flag("image", CONFIG.poc_image), flag("label", CONFIG.poc_label), flag("others", POC_OTHERS)]
)
POC_RECEIPTS = [
    f"{MNIST}/{layout.RECEIPTS}/poc_{ghosts}_{kind}_{span[0]}-{span[-1]}.json"
    for mnist in filter(None, [AUDITS.get("mnist")])
    for ghosts in ("none", "alone", "all")
    for kind, count in (("no-decoder", mnist.seeds), ("decoder", 1))
    for span in spans(count, mnist.job_size)
]
ANALYSES = ["ghost_classes", "unanimous", "spread", "hits", "thresholds"]


def on_mnist(function):
    """For rules outside results/<name>/, whose wildcards hold no name."""
    return lambda wildcards, input, attempt: function(
        {**wildcards, "name": "mnist"}, input, attempt
    )


def proof_minutes(wildcards, input, attempt):
    """The plan's estimate is for the audit's own, shorter runs."""
    minutes = on_mnist(runtime("train"))(wildcards, input, attempt)
    if not Path(MNIST, layout.PLAN).exists():
        return minutes
    planned = Plan.read(Path(MNIST)).recipe
    return minutes * proof_recipe(planned).epochs // planned.epochs


rule analyses:
    """The paper's other views of one ensemble."""
    input:
        out(layout.GHOSTS),
    output:
        [out(f"analysis/{figure}.png") for figure in ANALYSES],
    log:
        log_file("analyses"),
    resources:
        mem_mb=memory("analyse"),
        runtime=runtime("analyse"),
    params:
        folder=folder,
    shell:
        "ghost paper analyses {params.folder:q} 2>&1 | tee {log:q}"


rule loss_surfaces:
    """Figure 4."""
    output:
        "results/paper/loss_surfaces.png",
    log:
        "results/paper/logs/loss_surfaces.log",
    localrule: True
    shell:
        "ghost paper surfaces {output:q} 2>&1 | tee {log:q}"


rule train_relabelled:
    """The proof of concept: one image relabelled, with no ghost, one for it alone, or all."""
    input:
        f"{MNIST}/{layout.PLAN}",
        f"{MNIST}/{layout.INPUTS}",
    output:
        f"{MNIST}/{layout.RECEIPTS}/{POC_JOB}.json",
    log:
        f"results/paper/logs/{POC_JOB}.log",
    resources:
        mem_mb=on_mnist(memory("train")),
        runtime=proof_minutes,
        device=lambda wildcards: AUDITS["mnist"].device,
    params:
        mnist=MNIST,
        flags=POC_FLAGS,
    shell:
        "ghost paper relabel {params.mnist} {params.flags} --ghosts {wildcards.ghosts}"
        " --{wildcards.decoder} --first {wildcards.first} --last {wildcards.last}"
        " --device {resources.device} --receipt {output:q} 2>&1 | tee {log:q}"


rule proof_of_concept:
    """Figures 5 and 6."""
    input:
        POC_RECEIPTS,
    output:
        multiext("results/paper/poc", "_seeds.png", "_reconstructions.png", ".csv"),
    log:
        "results/paper/logs/poc.log",
    localrule: True
    params:
        mnist=MNIST,
        flags=POC_FLAGS,
        seeds=lambda wildcards: AUDITS["mnist"].seeds,
        folder=subpath(output[0], parent=True),
    shell:
        "ghost paper poc {params.mnist} {params.flags} --seeds {params.seeds} --out {params.folder}"
        " 2>&1 | tee {log:q}"


rule comparison:
    """Tables 1 and 2 and the counts in the text, beside ours."""
    input:
        ghosts=[f"results/{name}/{layout.GHOSTS}" for name in CONFIG.paper_datasets],
        poc=["results/paper/poc.csv"] if "mnist" in CONFIG.paper_datasets else [],
    output:
        "results/paper/comparison.md",
    log:
        "results/paper/logs/comparison.log",
    localrule: True
    params:
        folders=[f"results/{name}" for name in CONFIG.paper_datasets],
        poc=lambda wildcards, input: [f"--poc={path}" for path in input.poc],
    shell:
        "ghost paper compare {params.folders} {params.poc} --out {output:q} 2>&1 | tee {log:q}"


rule paper:
    """Every table and figure."""
    input:
        "results/paper/comparison.md",
        "results/paper/loss_surfaces.png",
        expand(
            "results/{name}/{figure}.png",
            name=CONFIG.paper_datasets,
            figure=["sanity", "analysis/hits"],
        ),


rule hungarian:
    """Abraham's experiment with his SVM, and with our ensemble."""
    input:
        f"{MNIST}/{layout.BELIEFS}",
    output:
        multiext("results/hungarian/accuracy", ".png", ".csv"),
        multiext("results/hungarian/padding", ".png", ".csv"),
    log:
        "results/hungarian/logs/accuracy.log",
    localrule: True
    params:
        mnist=MNIST,
        folder=subpath(output[0], parent=True),
    shell:
        "ghost paper hungarian {params.mnist} --out {params.folder} 2>&1 | tee {log:q}"
