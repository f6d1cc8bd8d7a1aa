//! Runs a case, and words the first difference in each of its tests.

use mapfuse::{Array, Expr, Fusion, Input, Kernel, Options, Signature};

use super::{Case, ErrorRate, Test, binomial};

type Verdict = Result<(), String>;

impl Test {
    fn inputs(&self) -> Vec<Input<'_>> {
        self.inputs
            .iter()
            .map(|(name, array)| name.iter().fold(Input::from(array), |input, name| input.named(name)))
            .collect()
    }

    fn signature(&self) -> Signature {
        Signature::new(self.inputs().iter().map(Input::input_type))
    }
}

fn refusal(error: mapfuse::Error) -> String {
    format!("the program was refused: {error}")
}

impl Case {
    /// What each test is called, and how it went.
    pub fn judge(&self) -> impl Iterator<Item = (String, Verdict)> {
        let tests = (1..).zip(&self.tests).map(|(number, test)| (format!("test {number}"), self.test(test)));
        tests.chain(
            (1..).zip(&self.error_rates).map(|(number, rate)| (format!("error rate {number}"), self.error_rate(*rate))),
        )
    }

    fn compile(&self, test: &Test, options: &Options) -> mapfuse::Result<Kernel> {
        Kernel::compile(&self.program.parse()?, &test.signature(), options)
    }

    /// Judges the program fused and unfused, at each width.
    fn in_every_way(&self, judge: impl Fn(&Options) -> Verdict) -> Verdict {
        for (fusion, word) in [(Fusion::Always, "fused"), (Fusion::Never, "unfused")] {
            for bits in self.options.vector_bits.map_or(vec![512, 256, 128], |bits| vec![bits]) {
                judge(&self.options.fusion(fusion).vector_bits(bits))
                    .map_err(|difference| format!("{difference} ({word}, at most {bits} bits)"))?;
            }
        }
        Ok(())
    }

    fn test(&self, test: &Test) -> Verdict {
        self.in_every_way(|options| {
            match (self.compile(test, options).and_then(|kernel| kernel.map(&test.inputs())), &test.outputs) {
                (Err(_), None) => Ok(()),
                (Ok(_), None) => Err("the program ran, but should be refused".into()),
                (Err(error), Some(_)) => Err(refusal(error)),
                (Ok(found), Some(expected)) if found.len() != expected.len() => {
                    Err(format!("the number of outputs is {}, not {}", found.len(), expected.len()))
                }
                (Ok(found), Some(expected)) => {
                    (1..).zip(found).zip(expected).try_for_each(|((number, found), (expected, ulps))| {
                        compare(&found, expected, *ulps).map_err(|difference| format!("output {number} {difference}"))
                    })
                }
            }
        })?;
        if test.outputs.is_some() { self.decision(test) } else { Ok(()) }
    }

    fn decision(&self, test: &Test) -> Verdict {
        let expr: Expr = self.program.parse().map_err(refusal)?;
        let explain = |options: &Options| mapfuse::explain(&expr, &test.signature(), options).map_err(refusal);
        let plan = explain(&self.options)?;
        if self.fused.is_some_and(|fused| fused != plan.fused()) {
            return Err(format!("`fused` is {}: {}", plan.fused(), plan.reason()));
        }
        let Some(expected) = &self.codelet else { return Ok(()) };
        let names = explain(&self.options.fusion(Fusion::Always))?.codelets(false).join("\n");
        if names == expected.trim() { Ok(()) } else { Err(format!("the codelet is {names}, not {expected}")) }
    }

    fn error_rate(&self, ErrorRate { probability, repetitions }: ErrorRate) -> Verdict {
        let test = &self.tests[0];
        let most = binomial::most_errors(repetitions, probability);
        let ulps: Vec<_> = test.outputs.iter().flatten().map(|&(_, ulps)| ulps).collect();
        self.in_every_way(|options| {
            match self.compile(test, options).and_then(|kernel| kernel.count_errors(&test.inputs(), &ulps, repetitions))
            {
                Ok(errors) if errors <= most => Ok(()),
                Ok(errors) => Err(format!(
                    "{errors} of {repetitions} draws are off, and a rate of {probability} explains at most {most}"
                )),
                Err(error) => Err(refusal(error)),
            }
        })
    }
}

fn compare(found: &Array, expected: &Array, ulps: u64) -> Verdict {
    if (found.dtype(), found.shape()) != (expected.dtype(), expected.shape()) {
        return Err(format!(
            "is {} of shape {:?}, not {} of shape {:?}",
            found.dtype(),
            found.shape(),
            expected.dtype(),
            expected.shape()
        ));
    }
    if let Some(position) = found.validity().and_then(|flags| flags.iter().position(|&is_there| !is_there)) {
        return Err(format!("is missing at position {position}"));
    }
    let mut pairs = found.scalars().zip(expected.scalars()).enumerate();
    let Some((position, (value, wanted))) = pairs.find(|(_, (value, wanted))| value.ulps_from(*wanted) > ulps) else {
        return Ok(());
    };
    let shape = found.shape();
    let index: Vec<_> =
        (0..shape.len()).map(|axis| position / shape[axis + 1..].iter().product::<usize>() % shape[axis]).collect();
    Err(format!("at position {position}, index {index:?}, is {value}, not {wanted}"))
}
