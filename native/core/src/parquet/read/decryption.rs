//! Opens what Parquet's modular encryption has sealed.
//!
//! The `parquet` crate decrypts the footer. It decrypts pages only inside its own Arrow reader, so pages and indexes are
//! opened here. A column whose key is withheld fails only the reads that need it.

use std::collections::BTreeMap;

use aes::cipher::{KeyIvInit, StreamCipher};
use parquet::encryption::decrypt::FileDecryptionProperties;
use parquet::file::column_crypto_metadata::ColumnCryptoMetaData;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use ring::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use thrift::protocol::TType;

use super::footer::decode_with_keys;
use crate::error::{corrupt, unsupported};
use crate::parquet::thrift::{binary_field, field};
use crate::storage::{FoundKey, FoundKeys, WantedColumnKey, WantedKeys};
use crate::{Condition, Error, Result};

/// Every module starts with the length of its rest.
pub const LENGTH_BYTES: usize = 4;
const TAG_BYTES: usize = 16;
/// The Thrift header of a struct that is a union's first choice.
const FIRST_CHOICE: u8 = 0x1c;

/// Gives `None` if the job has no key service.
pub type KeyLookup<'a> = &'a dyn Fn(&WantedKeys) -> Result<Option<FoundKeys>>;

/// A part of a chunk that is sealed by itself. A data page has its number.
#[derive(Clone, Copy)]
pub enum Module {
    Page(Option<usize>),
    PageHeader(Option<usize>),
    ColumnIndex,
    OffsetIndex,
}

pub struct Decryption {
    file_aad: Vec<u8>,
    /// With `AES_GCM_CTR_V1`, pages are not authenticated.
    has_counter_pages: bool,
    footer_key: Vec<u8>,
    column_keys: BTreeMap<usize, FoundKey>,
}

impl Decryption {
    /// `plain` is what the footer says without keys, unless it is encrypted itself.
    pub fn open(
        mut footer: Vec<u8>,
        tail: &[u8],
        plain: Option<ParquetMetaData>,
        keys: KeyLookup,
    ) -> Result<(ParquetMetaData, Option<Self>)> {
        let (algorithm_id, key_id) = if plain.is_some() { (8, 9) } else { (1, 2) };
        let unknown = || corrupt("the file names no known way of encryption");
        let algorithm = field(&footer, algorithm_id, TType::Struct)?.ok_or_else(unknown)?;
        let counter_mode = field(algorithm, 2, TType::Struct)?;
        let parameters = counter_mode.or(field(algorithm, 1, TType::Struct)?).ok_or_else(unknown)?;

        let columns = plain.as_ref().map(wanted_columns).unwrap_or_default();
        let (mut positions, columns): (Vec<_>, _) = columns.into_iter().unzip();
        let mut wanted = WantedKeys { footer: binary_field(&footer, key_id)?, columns };
        let Some(mut found) = keys(&wanted)? else {
            return plain.map(|metadata| (metadata, None)).ok_or_else(|| without_service("The file"));
        };
        let prefix = found.aad_prefix.clone().map_or_else(|| binary_field(parameters, 1), Ok)?;
        let file_aad = [prefix, binary_field(parameters, 2)?].concat();
        let footer_key = gcm_key(&found.footer)?;
        if plain.is_some() {
            check_signature(&footer, &footer_key, &file_aad)?;
        }

        // The two algorithms differ only in their pages, and the crate refuses the second by name.
        let (has_counter_pages, choice) = (counter_mode.is_some(), footer.len() - algorithm.len());
        footer[choice] = FIRST_CHOICE;
        let end = [&footer, tail].concat().into();
        let decode = |wanted: &WantedKeys, found: &FoundKeys| {
            decode_with_keys(&end, properties(wanted, found)?)
                .map_err(|error| Condition::Encryption.error(format!("The footer does not decrypt: {error}")))
        };
        if plain.is_none() {
            // Only an open footer says which keys the columns have.
            (positions, wanted.columns) = wanted_columns(&decode(&wanted, &found)?).into_iter().unzip();
            if !positions.is_empty() {
                found = keys(&wanted)?.ok_or_else(|| without_service("The file"))?;
            }
        }
        let metadata = decode(&wanted, &found)?;
        let column_keys = positions.into_iter().zip(found.columns).collect();
        Ok((metadata, Some(Self { file_aad, has_counter_pages, footer_key: found.footer, column_keys })))
    }

    /// For an encrypted chunk.
    pub fn cipher(
        file: Option<&Self>,
        chunk: &ColumnChunkMetaData,
        group: i32,
        column: usize,
    ) -> Result<Cipher> {
        let name = || format!("The column {}", chunk.column_path().string());
        let file = file.ok_or_else(|| without_service(&name()))?;
        let key = match file.column_keys.get(&column) {
            None => &file.footer_key,
            Some(FoundKey::Granted { bytes }) => bytes,
            Some(FoundKey::Withheld { reason }) => {
                let problem = format!("{} is encrypted, and its key cannot be had: {reason}", name());
                return Err(Condition::Encryption.error(problem));
            }
        };
        Ok(Cipher {
            key: gcm_key(key)?,
            counter_key: file.has_counter_pages.then(|| key.clone()),
            file_aad: file.file_aad.clone(),
            ordinals: [group as u16, column as u16],
        })
    }
}

fn without_service(subject: &str) -> Error {
    Condition::Encryption.error(format!(
        "{subject} is encrypted. To read it, set parquet.crypto.factory.class and parquet.encryption.kms.client.class."
    ))
}

fn wanted_columns(metadata: &ParquetMetaData) -> Vec<(usize, WantedColumnKey)> {
    let chunks = metadata.row_groups().iter().take(1).flat_map(|group| group.columns());
    let wanted = |(position, chunk): (usize, &ColumnChunkMetaData)| match chunk.crypto_metadata()? {
        ColumnCryptoMetaData::ENCRYPTION_WITH_FOOTER_KEY => None,
        ColumnCryptoMetaData::ENCRYPTION_WITH_COLUMN_KEY(own) => {
            let metadata = own.key_metadata.clone().unwrap_or_default();
            Some((position, WantedColumnKey { path: own.path_in_schema.clone(), metadata }))
        }
    };
    chunks.enumerate().filter_map(wanted).collect()
}

fn properties(wanted: &WantedKeys, found: &FoundKeys) -> Result<std::sync::Arc<FileDecryptionProperties>> {
    let mut keys = FileDecryptionProperties::builder(found.footer.clone());
    if let Some(prefix) = &found.aad_prefix {
        keys = keys.with_aad_prefix(prefix.clone());
    }
    for (column, key) in wanted.columns.iter().zip(&found.columns) {
        if let FoundKey::Granted { bytes } = key {
            keys = keys.with_column_key(&column.path.join("."), bytes.clone());
        }
    }
    // `check_signature` has seen the footer as it is stored.
    Ok(keys.disable_footer_signature_verification().build()?)
}

fn gcm_key(bytes: &[u8]) -> Result<LessSafeKey> {
    let key = UnboundKey::new(if bytes.len() == 16 { &AES_128_GCM } else { &AES_256_GCM }, bytes);
    key.map(LessSafeKey::new).map_err(|_| unsupported(format!("encryption keys of {} bits", bytes.len() * 8)))
}

fn tampered() -> Error {
    Condition::Encryption.error("An encrypted part of the file was changed or damaged, or its key is wrong.")
}

/// A footer in the clear ends with the nonce and the tag that encrypting it gave.
fn check_signature(footer: &[u8], key: &LessSafeKey, file_aad: &[u8]) -> Result<()> {
    let (rest, tag) = footer.split_last_chunk::<TAG_BYTES>().ok_or_else(tampered)?;
    let (text, nonce) = rest.split_last_chunk().ok_or_else(tampered)?;
    let (nonce, aad) = (Nonce::assume_unique_for_key(*nonce), Aad::from([file_aad, &[0]].concat()));
    let computed = key.seal_in_place_separate_tag(nonce, aad, &mut text.to_vec());
    if computed.is_ok_and(|computed| computed.as_ref() == tag) { Ok(()) } else { Err(tampered()) }
}

/// Opens the modules of one chunk.
pub struct Cipher {
    key: LessSafeKey,
    counter_key: Option<Vec<u8>>,
    file_aad: Vec<u8>,
    /// Of the row group and the column.
    ordinals: [u16; 2],
}

impl Cipher {
    pub fn open(&self, module: Module, sealed: &[u8]) -> Result<Vec<u8>> {
        let parts = sealed.get(LENGTH_BYTES..).and_then(<[u8]>::split_first_chunk::<NONCE_LEN>);
        let (nonce, mut text) = parts.map(|(nonce, text)| (*nonce, text.to_vec())).ok_or_else(tampered)?;
        if let (Module::Page(_), Some(key)) = (module, &self.counter_key) {
            let start = [&nonce[..], &1u32.to_be_bytes()].concat();
            let opened = match key.len() {
                16 => ctr::Ctr32BE::<aes::Aes128>::new_from_slices(key, &start)
                    .map(|mut stream| stream.apply_keystream(&mut text)),
                _ => ctr::Ctr32BE::<aes::Aes256>::new_from_slices(key, &start)
                    .map(|mut stream| stream.apply_keystream(&mut text)),
            };
            return opened.map(|()| text).map_err(|_| tampered());
        }
        let (kind, page) = match module {
            Module::Page(page) => (if page.is_some() { 2 } else { 3 }, page),
            Module::PageHeader(page) => (if page.is_some() { 4 } else { 5 }, page),
            Module::ColumnIndex => (6, None),
            Module::OffsetIndex => (7, None),
        };
        let ordinals = self.ordinals.into_iter().chain(page.map(|page| page as u16));
        let aad: Vec<_> =
            self.file_aad.iter().copied().chain([kind]).chain(ordinals.flat_map(u16::to_le_bytes)).collect();
        let opened = self.key.open_in_place(Nonce::assume_unique_for_key(nonce), Aad::from(aad), &mut text);
        let length = opened.map_err(|_| tampered())?.len();
        text.truncate(length);
        Ok(text)
    }
}
