use serde_json::json;

use crate::Folder;

/// Three rows and three columns.
const PLAN: &str =
    "pool,size,items\nR1,3,a b c\nR2,3,d =e f\nR3,3,g h i\nC1,3,a d g\nC2,3,b =e h\nC3,3,c f i\n";
const SOLVE: &str = "solve y.csv --matrix plan.csv --prior bernoulli:p=0.02 --channel any-positive:sensitivity=1,specificity=1 --out x.csv";

fn folder(plan: &str, results: &str) -> Folder {
    let folder = Folder::new();
    std::fs::write(folder.path("plan.csv"), plan).unwrap();
    std::fs::write(folder.path("y.csv"), results).unwrap();
    folder
}

#[test]
fn results_and_plans_are_read_as_labs_write_them() {
    let table = "pool,a,b,c,d,=e,f,g,h,i\nR1,1,1,1,0,0,0,0,0,0\nR2,0,0,0,1,1,1,0,0,0\nR3,0,0,0,0,0,0,1,1,1\nC1,1,0,0,1,0,0,1,0,0\nC2,0,1,0,0,1,0,0,1,0\nC3,0,0,1,0,0,1,0,0,1\n";
    let dressed = format!(
        "\u{feff}Plate 7\r\n\r\n{}",
        PLAN.replace("pool,size,items", "Pool,Size,Samples")
            .replace(',', ";")
            .replace('\n', "\r\n")
    );
    for plan in [PLAN, &dressed, table] {
        for results in [
            "0\n1\n0\n0\n1\n0\n",
            "Result\n-\n+\n-\n-\n+\n−\n",
            "no,YES,no,no,yes,no\n",
            "Run of 3 May\npool;result\nC2;Positive\n\nr2;POSITIVE\nC1;negative\nC3;neg\nR1;negative\nR3;negative\n",
            "C3\t0\nC2\t1\nC1\t0\nR3\t0\nR2\t1\nR1\t0\n",
        ] {
            let folder = folder(plan, results);
            let report = folder.json(SOLVE);
            assert_eq!(
                (&report["positives"], &report["doubtful"]),
                (&json!(["=e"]), &json!([])),
                "{plan}{results}"
            );
            assert!(folder.text("x.csv").contains("\"'=e\",1.0"));
        }
    }
}

#[test]
fn a_missing_test_leaves_its_samples_in_doubt() {
    for results in [
        "0\n1\n0\n0\nfailed\n0\n",
        "0\n1\n0\n0\n\n0\n",
        "pool,result\nR1,0\nR2,1\nR3,0\nC1,0\nC3,0\n",
    ] {
        assert_eq!(
            folder(PLAN, results).json(SOLVE)["positives"],
            json!(["=e"]),
            "{results}"
        );
    }
    assert_eq!(
        folder(PLAN, "0\n1\n0\n0\nNA\nNA\n").json(SOLVE)["doubtful"],
        json!(["=e", "f"])
    );
}

#[test]
fn faults_are_named() {
    for (results, cause) in [
        ("0\n1\n0\n", "3 results for 6 tests"),
        ("0\n1\n0\nmaybe\n1\n0\n", "line 4: `maybe`"),
        ("pool,result\nR1,0\nR9,1\n", "no pool `R9`"),
        ("pool,result\nR1,0\nR1,1\n", "both give a result"),
    ] {
        folder(PLAN, results).assert_refuses(SOLVE, cause);
    }
    folder(&PLAN.replace("g h i", "g h"), "").assert_refuses(SOLVE, "line 4");
    folder(PLAN, "no\nyes\nno\nno\nyes\nno\n").assert_refuses(
        "solve y.csv --matrix plan.csv --channel linear --out x.csv",
        "any-positive",
    );
}

#[test]
fn a_plan_and_its_export_give_one_answer() {
    let folder = Folder::new();
    assert_eq!(
        folder.json("design --n 96 --max-pool-size 12 --max-splits 4 --out d.json")["m"],
        32
    );
    folder.json("export d.json --out plan.csv");
    folder.write(
        "x.npy",
        &[96],
        &Vec::from_iter((0..96).map(|item| f64::from(item % 50 == 9))),
    );
    folder.json("measure x.npy --design d.json --channel any-positive --out y.csv");
    for source in ["--design d.json", "--matrix plan.csv"] {
        assert_eq!(
            folder.json(&format!(
                "solve y.csv {source} --channel any-positive --out c.csv"
            ))["positives"],
            json!([10, 60])
        );
        assert_eq!(folder.read("c.csv").len(), 96);
    }
    let point = &folder
        .json("predict --prior bernoulli:p=0.02 --channel any-positive --design d.json")["points"]
        [0];
    assert!(
        point["counting_bound"].as_f64() < point["delta"].as_f64()
            && point["false_negative_rate"].as_f64() < Some(0.05)
    );
}
