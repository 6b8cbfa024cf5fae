"""inputs/mortgage.yaml against the same ETL in plain Python."""

import gzip
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from program import ROOT, coppice, run
from test_convert import read_table

JOB = ROOT / "inputs/mortgage.yaml"

# By position in the files. A dash is no feature, and a star marks text.
PERFORMANCE = """- - *servicer interest_rate current_actual_upb loan_age remaining_months_to_legal_maturity
    adj_remaining_months_to_maturity - msa current_loan_delinquency_status *mod_flag *zero_balance_code - -
    - - foreclosure_costs prop_preservation_and_repair_costs asset_recovery_costs misc_holding_expenses
    holding_taxes net_sale_proceeds credit_enhancement_proceeds repurchase_make_whole_proceeds
    other_foreclosure_proceeds non_interest_bearing_upb principal_forgiveness_upb
    *repurchase_make_whole_proceeds_flag foreclosure_principal_write_off_amount
    *servicing_activity_indicator"""
ACQUISITION = """- *orig_channel - orig_interest_rate orig_upb orig_loan_term - - orig_ltv orig_cltv
    num_borrowers dti borrower_credit_score *first_home_buyer *loan_purpose *property_type num_units
    *occupancy_status *property_state zip mortgage_insurance_percent *product_type coborrow_credit_score
    mortgage_insurance_type *relocation_mortgage_indicator"""


def rows_of(path):
    text = gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
    return [line.split("|") for line in text.splitlines()]


def features_of(layout, fields):
    features = {}
    for name, field in zip(layout.split(), fields, strict=True):
        if name.startswith("*"):
            features[name[1:]] = field or "-1"
        elif name != "-":
            features[name] = np.float32(-1 if field in ("", "X") else float(field))
    return features


def plain_etl(reports, acquisitions, short_names):
    def month(report):
        return int(report[1][6:]) * 12 + int(report[1][:2])

    def status(report):
        return -1 if report[10] in ("", "X") else float(report[10])

    by_loan = defaultdict(list)
    for report in reports:
        by_loan[report[0]].append(report)
    for report in reports:
        history = by_loan[report[0]]
        year = [other for other in history if 0 <= month(other) - month(report) < 12]
        late = [pd.Timestamp(other[1]) for other in history if status(other) >= 3]
        acquisition = acquisitions.get(report[0], [""] * 25)
        yield {
            "loan_id": int(report[0]),
            "delinquency_12": int(
                max(map(status, year)) > 3 or min(float(other[4] or 999999999) for other in year) == 0
            ),
            "seller_name": short_names.get(acquisition[2], ""),
            "ever_90": bool(late),
            "delinquency_90": (min(late) - pd.Timestamp(0)).days if late else 0,
            **features_of(PERFORMANCE, report),
            **features_of(ACQUISITION, acquisition),
        }


def test_the_sql_equals_a_plain_computation():
    data = Path("loans [1]'s")
    coppice(
        "generate", "mortgage", "--rows", 6000, "--output", data, "--years", "2016..2017", "--part-rows", 500
    )
    for gone in data.glob("perf/*2016Q[34]*"):
        gone.unlink()
    # Plain files among the compressed, one of them in no order, and a loan that was never acquired.
    for name, change in [
        ("perf/Performance_2016Q1.txt_1", reversed),
        ("acq/Acquisition_2016Q1.txt", lambda rows: rows[1:]),
    ]:
        packed = data / f"{name}.gz"
        (data / name).write_text("".join("|".join(row) + "\n" for row in change(rows_of(packed))))
        packed.unlink()

    acquisitions = {row[0]: row for path in data.glob("acq/*") for row in rows_of(path)}
    short_names = dict(rows_of(data / "names.csv"))
    files = [rows_of(path) for path in sorted(data.glob("perf/*2016*"))]
    expected = pd.DataFrame(row for reports in files for row in plain_etl(reports, acquisitions, short_names))
    assert {"-1", "-2", "X", "", "4"} <= {report[10] for reports in files for report in reports}
    assert 0.01 < expected.delinquency_12.mean() < 0.5

    train = json.dumps(["loans [[]1]'s/perf/Performance_{2000..2016}Q*"])
    coppice("convert", JOB, "--set", f"data.train={train}", "--output", "loans.h5", ranks=2)
    pd.testing.assert_frame_equal(
        read_table("loans.h5")[expected.columns], expected, check_dtype=False, check_exact=True
    )


def test_the_job_learns_from_45_features_and_holds_out_whole_loans():
    coppice("generate", "mortgage", "--rows", 40_000, "--output", "data/mortgage", "--years", "2000")
    fitted = run(JOB, "--set", "model.params.n_estimators=20", "--set", "data.max_files=2")
    features = sorted(name.lstrip("*") for name in (PERFORMANCE + " " + ACQUISITION).split() if name != "-")
    assert len(features) == fitted.summary["n_features"] == 45
    assert f"features: [{', '.join(features)}]" in " ".join(JOB.read_text().split())

    held_out = fitted.csv("test_predictions")
    files = sorted(Path("data/mortgage").glob("perf/*Q[12]*"))
    loans = pd.Series(row[0] for path in files for row in rows_of(path))
    assert loans.isin(loans[held_out.row]).sum() == len(held_out) > 3000
    assert (
        held_out.prediction[held_out.label == 1].mean() > 2 * held_out.prediction[held_out.label == 0].mean()
    )
