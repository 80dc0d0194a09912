# Components are listed in reading order. tests/test_sync.py names any page that is left out.
website:
  sidebar:
    style: docked
    collapse-level: 2
    contents:
      - text: Home
        href: index.md
      - section: Tutorials
        contents: tutorials/*.ipynb
      - section: Results
        contents: results/*.ipynb
      - section: Reference
        contents: reference/*.ipynb
      - section: Components
        contents:
          - api.ipynb
          - section: Data
            contents:
              - data/corpus.ipynb
              - data/document.ipynb
              - data/errors.ipynb
              - data/limits.ipynb
              - data/files.ipynb
              - data/load.ipynb
              - data/named.ipynb
              - data/label_files.ipynb
              - data/records.ipynb
              - data/tables.ipynb
              - data/workbooks.ipynb
              - data/columns.ipynb
              - data/rows.ipynb
              - data/label_cells.ipynb
              - data/targets.ipynb
              - data/splits.ipynb
              - data/protocols.ipynb
              - data/tokens.ipynb
          - section: Judgments
            contents:
              - data/judgment.ipynb
              - data/extract.ipynb
              - data/markup.ipynb
              - data/pdf.ipynb
              - data/wraps.ipynb
              - data/sentences.ipynb
              - data/sections.ipynb
              - data/heading.ipynb
              - data/data_documents.ipynb
              - data/inputs.ipynb
              - data/unlabelled.ipynb
          - section: Metrics
            contents:
              - metrics/scores.ipynb
              - metrics/bootstrap.ipynb
          - section: Recipes
            contents:
              - recipes/settings.ipynb
              - recipes/catalog.ipynb
              - recipes/resolve.ipynb
          - section: Models
            contents:
              - models/classifier.ipynb
              - models/pretrained.ipynb
              - models/dropout.ipynb
              - models/light.ipynb
              - models/embeddings.ipynb
              - models/adapter.ipynb
              - models/heads.ipynb
              - models/lora.ipynb
              - models/ngrams.ipynb
              - models/stretches.ipynb
              - models/lookup.ipynb
              - models/members.ipynb
              - models/graph.ipynb
              - models/int8.ipynb
              - models/hardware.ipynb
              - models/build.ipynb
          - section: Tagging
            contents:
              - tagging/tagger.ipynb
              - tagging/tagged.ipynb
              - tagging/folder.ipynb
              - tagging/network.ipynb
              - tagging/engine.ipynb
              - tagging/export.ipynb
              - tagging/card.ipynb
              - tagging/batch.ipynb
              - tagging/stream.ipynb
              - tagging/journal.ipynb
              - tagging/shards.ipynb
              - tagging/cluster.ipynb
              - tagging/output.ipynb
              - tagging/terminal.ipynb
              - tagging/lines.ipynb
              - tagging/cases.ipynb
              - tagging/rows.ipynb
              - tagging/sheets.ipynb
              - tagging/workbook.ipynb
              - tagging/parquet.ipynb
              - tagging/report.ipynb
              - tagging/evidence.ipynb
              - tagging/page.ipynb
              - tagging/templates.ipynb
              - tagging/charts.ipynb
              - tagging/evaluation.ipynb
              - tagging/comparison.ipynb
              - tagging/scorecard.ipynb
          - section: Training
            contents:
              - training/train.ipynb
              - training/learn.ipynb
              - training/loop.ipynb
              - training/batches.ipynb
              - training/losses.ipynb
              - training/boundary.ipynb
              - training/hypergradient.ipynb
              - training/weighting.ipynb
              - training/label_text.ipynb
              - training/ngram_features.ipynb
              - training/linear.ipynb
              - training/teacher.ipynb
              - training/start.ipynb
              - training/calibration.ipynb
              - training/optimizers.ipynb
              - training/muon.ipynb
              - training/processes.ipynb
              - training/progress.ipynb
              - training/checkpoint.ipynb
          - section: Review
            contents:
              - review/review.ipynb
              - review/folds.ipynb
              - review/suspects.ipynb
              - review/picks.ipynb
              - review/sheet.ipynb
          - section: Study
            contents:
              - study/statistics.ipynb
              - study/overview.ipynb
              - study/style.ipynb
              - study/corpus_figures.ipynb
              - study/experiments.ipynb
              - study/profiles.ipynb
              - study/plan.ipynb
              - study/job.ipynb
              - study/classical.ipynb
              - study/records.ipynb
              - study/machine.ipynb
              - study/reproduce.ipynb
              - study/corpus_records.ipynb
              - study/published.ipynb
              - study/summary.ipynb
              - study/results.ipynb
              - study/result_tables.ipynb
              - study/setup_tables.ipynb
              - study/panels.ipynb
              - study/result_figures.ipynb
              - study/claims.ipynb
              - study/benchmarks.ipynb
              - study/tagging_benchmarks.ipynb
              - study/training_benchmark.ipynb
              - study/workload.ipynb
              - study/stopwatch.ipynb
              - study/peers.ipynb
              - study/peer_training.ipynb
              - study/peer_tagging.ipynb
              - study/speed_tables.ipynb
              - study/speed_targets.ipynb
              - study/review_benchmarks.ipynb
              - study/distillation_benchmark.ipynb
              - study/everyday.ipynb
              - study/scale_benchmark.ipynb
              - study/bundle.ipynb
          - section: Command line
            contents:
              - cli/main.ipynb
              - cli/options.ipynb
              - cli/train.ipynb
              - cli/tag.ipynb
              - cli/evaluate.ipynb
              - cli/inspect.ipynb
              - cli/review.ipynb
              - cli/export.ipynb
              - cli/reproduce.ipynb
      - text: Contributing
        href: contributing.md
