use glm_core::{parse_channel, parse_denoiser, parse_prior};

#[test]
fn a_model_prints_every_parameter_and_reads_back() {
    let prior = parse_prior(" Bernoulli_Gaussian: P = 0.1 ").unwrap();
    assert_eq!(
        prior.spec().to_string(),
        "bernoulli-gaussian:p=0.1,mean=0,var=1"
    );
    let channel = parse_channel("sign:noise-var=1.2345678901234567e-20").unwrap();
    assert_eq!(
        parse_channel(&channel.spec().to_string()).unwrap().spec(),
        channel.spec()
    );
}

#[test]
fn bad_specs_name_their_cause() {
    for (spec, cause) in [
        ("cauchy", "unknown prior `cauchy`"),
        ("two-point", "needs `p`"),
        ("two-point:p=1", "below 1"),
        ("two-point:p=0,6", "not key=value"),
        ("two-point:p=nan", "finite number"),
        ("two-point:p=0.5,p=0.6", "twice"),
        ("two-point:q=0.5", "unknown parameter `q`"),
        ("two-point:p=0.1/0.2", "one number"),
        ("gaussian:var=-1", "var must not be negative"),
        ("gaussian:var=0", "variance 0"),
        ("gaussian:var=1e300", "1e60"),
        ("discrete:values=1/2,probs=1", "same length"),
        ("discrete:values=1/2,probs=0.5/0.6", "sum to 1"),
        ("discrete:values=1/2,probs=0/0", "sum to 1"),
        ("soft-threshold:lambda=-1", "lambda must not be negative"),
    ] {
        let message = parse_denoiser(spec).unwrap_err().to_string();
        assert!(message.contains(cause), "{spec}: {message}");
    }
    let message = parse_channel("linear:noise-var=-1")
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("noise-var must not be negative"),
        "{message}"
    );
}
