//! What went wrong with the journal, the stored answers or a file to send.

use std::path::Path;

use stellarsight_core::{
    PaymentId,
    cause::{JournalFault, UploadFault},
    text,
};

use super::unworded;

pub(super) fn journal(fault: &JournalFault) -> String {
    match fault {
        JournalFault::Damaged { detail } => format!(
            "it is damaged ({detail}). Restore its folder, or move the file away to start at zero \
             spent"
        ),
        JournalFault::NewerFormat { format } => {
            format!("it has format {format}, from a newer release. Upgrade stellarsight")
        }
        JournalFault::DiskFull => "the disk is full. Free some space".into(),
        JournalFault::Locked => {
            "it is locked by another process. Try again, or end that process if it has stopped"
                .into()
        }
        JournalFault::Slow => {
            "it did not answer in time. Its disk is slow, or another process has it locked".into()
        }
        JournalFault::Replaced => "it was moved or replaced during this payment".into(),
        JournalFault::Other { error } => error.clone(),
        _ => unworded(fault),
    }
}

pub(super) fn full(bytes_max: u64, largest: Option<PaymentId>) -> String {
    let saving =
        largest.map(|id| format!(", as `stellarsight pay --payment-id {id} -o FILE` does"));
    format!(
        "Answers that nobody has read to their end fill the {} MiB of \
         STELLARSIGHT_ANSWER_STORE_MIB, so another could not be kept. Each makes way after 24 \
         hours, or once it is read{}.",
        bytes_max >> 20,
        saving.unwrap_or_default()
    )
}

pub(super) fn upload(path: &Path, fault: &UploadFault) -> String {
    let why = match fault {
        UploadFault::OutsideFolders { has_folders: true } => {
            "it is no file under the operator's STELLARSIGHT_UPLOAD_DIRS".into()
        }
        UploadFault::OutsideFolders { .. } => {
            "the operator's STELLARSIGHT_UPLOAD_DIRS names no folder. Give its content as `text` \
             or `base64`"
                .into()
        }
        UploadFault::Secret => "the wallet's home, key files and env files never are".into(),
        UploadFault::TooLarge { bytes_max } => format!("it is larger than {} MiB", bytes_max >> 20),
        UploadFault::Unreadable { error } => format!("it cannot be read ({error})"),
        _ => unworded(fault),
    };
    format!("The file {} is not sent: {why}.", text::one_line(&text::path(path), 300))
}
