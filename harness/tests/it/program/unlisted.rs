//! `describe` on a URL that no Bazaar lists.

use super::rig::Rig;

#[test]
fn the_command_to_paste_puts_each_parameter_in_its_place() {
    let rig = Rig::new(
        r#"
        index = { dialect = "official", empty = true }
        sell."/ocr" = { price = "0.01 USDC", method = "POST" }
        "#,
    );
    rig.fault(
        r#"
        on = "seller /ocr"
        do = "patch"
        set.challenge.extensions.bazaar.info.input.bodyType = "form-data"
        [set.challenge.extensions.bazaar.schema.properties.input.properties]
        headers.required = ["X-Region"]
        queryParams.required = ["lang"]
        body = { required = ["scan"], properties.scan.format = "binary" }
        "#,
    );
    let output = rig.run(&["describe", "{seller}/ocr#POST"]);
    let page = String::from_utf8(output.stdout).unwrap();
    let command = format!(
        "stellarsight pay '{}' --method POST -F 'scan=@FILE' -H 'X-Region: <string>'",
        rig.seller("/ocr?lang=<string>")
    );
    assert!(page.contains(&command) && page.contains("the seller's own 402"), "{page}");
    assert_eq!(rig.signatures(), 0);
}
