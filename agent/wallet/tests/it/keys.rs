use std::fs;

use ed25519_dalek::{Signature, VerifyingKey};
use stellarsight_wallet::{Code, LocalKey, Signer};
use tempfile::TempDir;

#[tokio::test]
async fn a_new_key_signs_and_is_never_overwritten() {
    let home = TempDir::new().unwrap();
    let path = home.path().join("new/payer.key");
    let made = LocalKey::create(&path).unwrap();
    assert_eq!(LocalKey::create(&path).err().unwrap().code, Code::ConfigMissing);

    let signature = LocalKey::from_file(&path).unwrap().sign([7; 32]).await.unwrap();
    let public = VerifyingKey::from_bytes(&made.public_key()).unwrap();
    public.verify_strict(&[7; 32], &Signature::from_bytes(&signature)).unwrap();
}

#[test]
fn a_key_file_reads_the_same_however_it_was_saved() {
    let home = TempDir::new().unwrap();
    let path = home.path().join("payer.key");
    let address = LocalKey::create(&path).unwrap().address();
    let seed = fs::read_to_string(&path).unwrap().trim().to_owned();
    for saved in [format!("\u{FEFF}{seed}\r\n"), format!("  \"{seed}\"\n\n"), format!("'{seed}'")] {
        fs::write(&path, saved).unwrap();
        assert_eq!(LocalKey::from_file(&path).unwrap().address(), address);
    }
    fs::write(&path, &seed[..55]).unwrap();
    for mistake in [path, home.path().join(&seed)] {
        let rejection = LocalKey::from_file(&mistake).err().unwrap();
        assert!(!rejection.reason.contains(&seed[..20]), "{rejection}");
    }
}
