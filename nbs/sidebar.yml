# Pages are listed in reading order, which the links to the next and the previous page follow.
# tests/test_sync.py names any page that is left out.
website:
  sidebar:
    style: docked
    collapse-level: 1 # only the section of the open page is unfolded
    contents:
      - section: Start
        contents:
          - text: Home
            href: index.md
          - tutorials/first-steps.ipynb
          - tutorials/first-steps-zh.ipynb
          - tutorials/tag.ipynb
          - tutorials/study.ipynb
      - section: Guides
        contents:
          - tutorials/train.ipynb
          - tutorials/codebook.ipynb
          - tutorials/improve.ipynb
          - tutorials/large.ipynb
          - tutorials/add-a-loss.ipynb
      - section: Methods
        contents:
          - tutorials/long-tail.ipynb
          - metrics/scores.ipynb
          - models/adapter.ipynb
          - training/boundary.ipynb
          - training/weighting.ipynb
          - tutorials/bml-trans.ipynb
          - models/lora.ipynb
          - tutorials/lawllm-ds.ipynb
          - tutorials/fast.ipynb
          - tagging/cases/stance.ipynb
          - review/rates/intervals.ipynb
      - section: Results
        contents: results/*.ipynb
      - section: Reference
        contents: reference/*.ipynb
      - section: Source
        contents:
          - architecture.md
          - text: Contributing
            href: contributing.md
          - api.ipynb
          - section: Data
            contents:
              - data/corpus.ipynb
              - data/document.ipynb
              - data/errors.ipynb
              - data/limits.ipynb
              - data/files.ipynb
              - data/staging.ipynb
              - data/load.ipynb
              - data/named.ipynb
              - data/columns.ipynb
              - data/splits.ipynb
              - data/protocols.ipynb
              - data/tokens.ipynb
              - data/judgment.ipynb
              - data/sentences.ipynb
              - data/sections.ipynb
              - data/heading.ipynb
              - data/inputs.ipynb
              - data/unlabelled.ipynb
          - section: Tables
            contents:
              - data/tables/label_files.ipynb
              - data/tables/answers.ipynb
              - data/tables/records.ipynb
              - data/tables/delimited.ipynb
              - data/tables/workbooks.ipynb
              - data/tables/extents.ipynb
              - data/tables/rows.ipynb
              - data/tables/label_cells.ipynb
              - data/tables/label_columns.ipynb
              - data/tables/positions.ipynb
              - data/tables/targets.ipynb
              - data/tables/annotations.ipynb
              - data/tables/corrections.ipynb
              - data/tables/label_lines.ipynb
              - data/tables/summary.ipynb
              - data/tables/data_documents.ipynb
              - data/tables/judgment_cells.ipynb
          - section: Documents
            contents:
              - data/documents/extract.ipynb
              - data/documents/markup.ipynb
              - data/documents/pdf.ipynb
              - data/documents/wraps.ipynb
              - data/documents/dumps.ipynb
              - data/documents/traditional.ipynb
              - data/documents/objects.ipynb
          - section: Metrics
            contents:
              - metrics/bootstrap.ipynb
          - section: Recipes
            contents:
              - recipes/settings.ipynb
              - recipes/catalog.ipynb
              - recipes/resolve.ipynb
          - section: Models
            contents:
              - models/classifier.ipynb
              - models/hub.ipynb
              - models/pretrained.ipynb
              - models/dropout.ipynb
              - models/light.ipynb
              - models/embeddings.ipynb
              - models/heads.ipynb
              - models/stacking.ipynb
              - models/hardware.ipynb
              - models/transformer.ipynb
              - models/build.ipynb
          - section: N-gram model
            contents:
              - models/ngrams/model.ipynb
              - models/ngrams/spans.ipynb
              - models/ngrams/lookup.ipynb
          - section: ONNX
            contents:
              - models/onnx/graph.ipynb
              - models/onnx/stored.ipynb
              - models/onnx/int8.ipynb
          - section: Tagging
            contents:
              - tagging/tagger.ipynb
              - tagging/tagged.ipynb
              - tagging/display.ipynb
              - tagging/engine.ipynb
              - tagging/by_cause.ipynb
              - tagging/batch.ipynb
              - tagging/frames.ipynb
              - tagging/stream.ipynb
              - tagging/score_cache.ipynb
              - tagging/shards.ipynb
              - tagging/cluster.ipynb
              - tagging/report.ipynb
              - tagging/evidence.ipynb
              - tagging/charts.ipynb
              - tagging/evaluation.ipynb
              - tagging/comparison.ipynb
              - tagging/scorecard.ipynb
          - section: Model folders
            contents:
              - tagging/folder/manifest.ipynb
              - tagging/folder/fingerprints.ipynb
              - tagging/folder/network.ipynb
              - tagging/folder/export.ipynb
              - tagging/folder/card.ipynb
          - section: Cases
            contents:
              - tagging/cases/keywords.ipynb
              - tagging/cases/cues.ipynb
              - tagging/cases/parties.ipynb
              - tagging/cases/voices.ipynb
              - tagging/cases/orders.ipynb
              - tagging/cases/standings.ipynb
              - tagging/cases/screening.ipynb
              - tagging/cases/duplicates.ipynb
              - tagging/cases/decisions.ipynb
              - tagging/cases/table.ipynb
              - tagging/corrections.ipynb
          - section: Outputs
            contents:
              - tagging/output/write.ipynb
              - tagging/output/terminal.ipynb
              - tagging/output/lines.ipynb
              - tagging/output/rows.ipynb
              - tagging/output/sheets.ipynb
              - tagging/output/workbook.ipynb
              - tagging/output/parquet.ipynb
              - tagging/output/page.ipynb
              - tagging/output/templates.ipynb
          - section: Training
            contents:
              - training/train.ipynb
              - training/from_codebook.ipynb
              - training/additions.ipynb
              - training/learn.ipynb
              - training/loop.ipynb
              - training/batches.ipynb
              - training/losses.ipynb
              - training/hypergradient.ipynb
              - training/calibration.ipynb
              - training/cascade.ipynb
              - training/optimizers.ipynb
              - training/processes.ipynb
              - training/progress.ipynb
              - training/checkpoint.ipynb
          - section: Callbacks
            contents:
              - training/callbacks/callback.ipynb
              - training/callbacks/anonymise.ipynb
              - training/callbacks/stacking.ipynb
              - training/callbacks/refit.ipynb
              - training/callbacks/label_text.ipynb
              - training/callbacks/teacher.ipynb
              - training/callbacks/continuing.ipynb
              - training/callbacks/codebook.ipynb
              - training/callbacks/negated.ipynb
          - section: Fitting n-grams
            contents:
              - training/ngrams/shared.ipynb
              - training/ngrams/features.ipynb
              - training/ngrams/svm.ipynb
              - training/ngrams/update.ipynb
              - training/ngrams/few.ipynb
              - training/ngrams/extend.ipynb
          - section: Review
            contents:
              - review/review.ipynb
              - review/folds.ipynb
              - review/suspects.ipynb
              - review/picks.ipynb
              - review/sheet.ipynb
              - review/questions.ipynb
          - section: Rates
            contents:
              - review/rates/cases.ipynb
              - review/rates/audit.ipynb
              - review/rates/checks.ipynb
              - review/rates/estimate.ipynb
              - review/rates/report.ipynb
          - section: Inspection
            contents:
              - inspection/statistics.ipynb
              - inspection/overview.ipynb
              - inspection/corpus_figures.ipynb
          - section: Running experiments
            contents:
              - study/running/experiments.ipynb
              - study/running/profiles.ipynb
              - study/running/plan.ipynb
              - study/running/job.ipynb
              - study/running/classical.ipynb
              - study/running/records.ipynb
              - study/running/machine.ipynb
              - study/running/reproduce.ipynb
              - study/running/costs.ipynb
              - study/running/outstanding.ipynb
              - study/running/rehearsal.ipynb
              - study/running/check.ipynb
              - study/running/corpus_records.ipynb
          - section: The case benchmark
            contents:
              - study/cases/judgments.ipynb
              - study/cases/benchmark.ipynb
              - study/cases/training_data.ipynb
              - study/cases/bundle.ipynb
          - section: Reporting results
            contents:
              - study/style.ipynb
              - study/reporting/published.ipynb
              - study/reporting/summary.ipynb
              - study/reporting/results.ipynb
              - study/reporting/result_tables.ipynb
              - study/reporting/stand_ins.ipynb
              - study/reporting/leads.ipynb
              - study/reporting/convergence.ipynb
              - study/reporting/claims.ipynb
              - study/reporting/verdicts.ipynb
              - study/reporting/paper_tables.ipynb
              - study/reporting/panels.ipynb
              - study/reporting/result_figures.ipynb
              - study/reporting/findings.ipynb
              - study/reporting/setup_tables.ipynb
              - study/reporting/speed_tables.ipynb
              - study/reporting/speed_targets.ipynb
          - section: Benchmarks
            contents:
              - benchmarks/bench.ipynb
              - benchmarks/tagging.ipynb
              - benchmarks/training.ipynb
              - benchmarks/export.ipynb
              - benchmarks/workload.ipynb
              - benchmarks/stopwatch.ipynb
              - benchmarks/peers.ipynb
              - benchmarks/peer_training.ipynb
              - benchmarks/peer_tagging.ipynb
              - benchmarks/review.ipynb
              - benchmarks/codebook.ipynb
              - benchmarks/rates.ipynb
              - benchmarks/distillation.ipynb
              - benchmarks/everyday.ipynb
              - benchmarks/commands.ipynb
          - section: Command line
            contents:
              - cli/main.ipynb
              - cli/options.ipynb
              - cli/shell.ipynb
              - cli/train.ipynb
              - cli/tag.ipynb
              - cli/evaluate.ipynb
              - cli/inspect.ipynb
              - cli/review.ipynb
              - cli/estimate.ipynb
              - cli/export.ipynb
              - cli/reproduce.ipynb
