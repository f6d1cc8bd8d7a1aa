//! TPC-H's query 6 over columns: the filter, the product and the sum are one loop.

use mapfuse::Input;

const REVENUE: &str =
    "sum(price*discount, where=(first <= day < first + 365) & (0.05 <= discount <= 0.07) & (quantity < 24))";

fn main() -> mapfuse::Result<()> {
    let rows = 0..1_000_000;
    let day: Vec<i32> = rows.clone().map(|row| 8036 + row % 2557).collect();
    let discount: Vec<f64> = rows.clone().map(|row| f64::from(row % 11) / 100.0).collect();
    let quantity: Vec<u8> = rows.clone().map(|row| 1 + (row % 50) as u8).collect();
    let price: Vec<f64> = rows.map(|row| f64::from(900 + row % 100_000)).collect();

    // Inputs without names bind in the order that the program first mentions them.
    let inputs = [Input::from(&price), (&discount).into(), 8766.into(), (&day).into(), (&quantity).into()];
    let revenue = mapfuse::map(&REVENUE.parse()?, inputs)?.as_slice::<f64>()?[0];
    println!("revenue: {revenue:.2}");

    let counts =
        |&row: &usize| (8766..9131).contains(&day[row]) && (0.05..=0.07).contains(&discount[row]) && quantity[row] < 24;
    let by_hand: f64 = (0..day.len()).filter(counts).map(|row| price[row] * discount[row]).sum();
    assert!((revenue / by_hand - 1.0).abs() < 1e-12);
    Ok(())
}
