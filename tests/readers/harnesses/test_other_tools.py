import pandas as pd
import pytest
from helpers import cells, write_json

import benchmirt
from benchmirt import InputError


def test_helm_reads_the_main_metric_on_unperturbed_test_items(tmp_path):
    def entry(item, split, value, **more):
        names = {"exact_match": value, "quasi_exact_match": 1}
        stats = [{"name": {"name": name, "split": split}, "count": 1, "mean": mean} for name, mean in names.items()]
        return {"instance_id": item, "train_trial_index": 0, "stats": stats, **more}

    spec = {"name": "exam:subject=art", "groups": ["exam"], "scenario_spec": {"args": {"subject": "art"}}}
    write_json(
        tmp_path / "run_spec.json", spec | {"adapter_spec": {"model": "lab/a", "method": "multiple_choice_joint"}}
    )
    entries = [
        entry("id1", "test", 0),
        entry("id1", "test", 1, perturbation={"name": "typos"}),
        entry("id2", "valid", 1),
    ]
    write_json(tmp_path / "per_instance_stats.json", entries)
    assert cells(benchmirt.read(tmp_path)) == {("lab/a", "subject=art/id1"): 0}


@pytest.mark.parametrize(
    "columns",
    [
        {"doc": [{"id": "7", "query": "Why?"}], "metric": [{"acc": 1}]},
        {"example": ["Why?"], "metrics": [{"acc": 1}]},
        {"example": ["Why?"], "metrics": ["{'acc': np.float64(1.0), 'x': __import__('os')}"]},
        {"example": ["Why?"], "full_prompt": ["Q: Why?"], "acc": [1]},
    ],
)
def test_lighteval_layouts(tmp_path, columns):
    stamp = "2025-01-01T00-00-00.000001"
    folder = tmp_path / "details/lab/a" / stamp
    folder.mkdir(parents=True)
    pd.DataFrame(columns).to_parquet(folder / f"details_suite|exam:art|0_{stamp}.parquet")
    write_json(tmp_path / f"results/lab/a/results_{stamp}.json", {"config_general": {"model_name": "lab/A"}})
    frame = benchmirt.read(tmp_path).to_frame()
    assert frame[["model", "benchmark", "category", "score", "text"]].to_numpy().tolist() == [
        ["lab/A", "exam", "exam:art", 1, "Why?"]
    ]
    pd.DataFrame(columns).to_parquet(tmp_path / "renamed.parquet")
    with pytest.raises(benchmirt.InputError, match="its name must give the task"):
        benchmirt.read(tmp_path / "renamed.parquet")


def test_mt_bench_has_turns_categories_and_one_judge(tmp_path):
    def judgment(turn, score, prompt):
        return {
            "question_id": 111,
            "model": "a",
            "judge": ["gpt-4", prompt],
            "judgment": "",
            "score": score,
            "turn": turn,
        }

    folder = tmp_path / "mt_bench/model_judgment"
    lines = [
        judgment(1, 3, "math"),
        judgment(1, 8.5, "math"),
        judgment(2, 4, "math-multi"),
        judgment(2, -1, "math-multi"),
    ]
    write_json(folder / "gpt-4_single.jsonl", lines, lines=True)
    responses = benchmirt.read(tmp_path)
    found = responses.to_frame()[["score", "turn", "category", "judge", "scale_max"]].to_numpy().tolist()
    assert found == [[8.5, 1, "math", "gpt-4", 10], [4, 2, "math", "gpt-4", 10]]


def test_mtr_bench_takes_its_design_from_the_path(tmp_path):
    games = [
        {"question_id": 1, "success": True, "num_turns": 3},
        {"question_id": 2, "success": False, "detail": "No answer found"},
    ]
    write_json(tmp_path / "state_operation/Maze/hard/10/a_eval.json", {"game_type": "Maze", "detailed_results": games})
    found = benchmirt.read(tmp_path).to_frame()[["model", "benchmark", "category", "level", "score"]]
    assert found.to_numpy().tolist() == [["a", "state_operation", "Maze", "hard", 1]]


def test_py_irt_subjects_may_repeat(tmp_path):
    lines = [{"subject_id": "a", "responses": {"q": 1, "r": 1}}, {"subject_id": "a", "responses": {"q": 0}}]
    assert cells(benchmirt.read(write_json(tmp_path / "quiz.jsonlines", lines, lines=True))) == {
        ("a", "q"): 0.5,
        ("a", "r"): 1,
    }


def test_ai2_tables_take_benchmark_and_claims_from_their_metadata(tmp_path):
    (tmp_path / "prompts_all.csv").write_text("question_id,acc_norm_lab__a\nexam_pro__1,1\nharm__x_1,0\n")
    (tmp_path / "question_metadata.csv").write_text(
        'question_id,benchmark,category,subcategory_one,question_text\nexam_pro__1,exam-pro,Reasoning,law,"Two\nlines"\n'
    )
    (tmp_path / "model_metadata_all.csv").write_text("model,family,size,total_average\nlab/a,A,7,0.5\n")
    frame = benchmirt.read(tmp_path).to_frame()
    assert frame.benchmark.tolist() == ["exam-pro", "harm"]
    assert frame.iloc[0][["model", "claims", "text", "family"]].tolist() == ["lab__a", "Reasoning", "Two\nlines", "A"]


def test_a_damaged_log_in_a_folder_is_an_error_not_a_skip(tmp_path):
    (tmp_path / "good.csv").write_text("model,item,score\na,1,1\n")
    write_json(tmp_path / "bad.jsonl", [{"subject_id": "a", "responses": {"q": 1}}, {"subject_id": "b"}], lines=True)
    with pytest.raises(InputError, match=r"bad\.jsonl, line 2.*has no 'responses'"):
        benchmirt.read(tmp_path)
