//! A state that is about to be replaced: the S3 backend's two locks, a file and a DynamoDB item,
//! and the digest beside the item.

use bytes::Bytes;
use http::Method;
use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::bucket::Bucket;
use super::kept;
use crate::error::{Error, ErrorKind, Result};
use crate::store::backend::{Handle, Holding, Object, Part, Tool};
use crate::store::errors;
use crate::store::lock_info::{self, Holder};
use crate::store::net::request::Request;
use crate::store::net::response::Response;
use crate::store::url::{encode_pairs, shown};
use crate::system::hold;

pub(super) struct OpenObject<'a> {
    bucket: &'a Bucket,
    name: &'a str,
    /// Whether its lock and its digest are in DynamoDB, as Pulumi's never are.
    uses_table: bool,
}

fn was_refused(response: &Response) -> bool {
    response.code() == "ConditionalCheckFailedException"
}

fn md5(bytes: &[u8]) -> Value {
    json!({"S": hex::encode(Md5::digest(bytes))})
}

impl Handle for OpenObject<'_> {
    /// The file first, and then the item, as the tools do.
    fn lock(&mut self, id: &str, _: Option<&mut Object>) -> Result<()> {
        self.bucket.locate(self.name)?;
        let info = lock_info::terraform(id, &self.path());
        if self.bucket.has_lock_file {
            self.add_lock_file(id, &info)?;
        }
        if !self.uses_table {
            return Ok(());
        }
        let refusal = match self.add_item(id, &info) {
            Ok(None) => return Ok(()),
            Ok(Some(holder)) => holder.refusal(),
            Err(error) if error.kind() == ErrorKind::Declined => error,
            Err(error) => return Err(error),
        };
        self.remove_lock_file(id).map_err(Error::after_an_effect)?;
        Err(refusal)
    }

    fn unlock(&mut self, id: &str, _: Holding) -> Result<()> {
        // One that stays must not keep the other.
        let item = self.remove_item(id);
        let file = self.remove_lock_file(id);
        item.and(file)
    }

    fn unlock_by_hand(&self, id: &str) -> String {
        let command = lock_info::force_unlock(id);
        if self.bucket.has_lock_file && self.uses_table {
            // `force-unlock` fails when only one of the two is there.
            let file = self.bucket.url_of(&self.lock_file());
            format!("{command}, and then delete {file} if it is still there")
        } else {
            command
        }
    }

    fn read(&mut self, seen: Option<&Object>) -> Result<Option<Object>> {
        match seen {
            Some(seen) => self.bucket.refresh(self.name, seen),
            None => self.bucket.download(self.name, Part::Whole),
        }
    }

    /// The tools open a state with no digest and refuse one with a wrong digest, so it goes first.
    fn before_put(&mut self, old: &[u8], new: &[u8]) -> Result<()> {
        if !self.uses_table {
            return Ok(());
        }
        self.bucket.locate(self.name)?;
        if self.remove_digest_if_it_is(md5(old), md5(new))? {
            return Ok(());
        }
        // The tools pass over a digest that is no MD5, and read one in capitals too.
        let stored =
            self.field("read its digest in DynamoDB", "-md5", "Digest")?.unwrap_or_default();
        let fits = match hex::decode(&stored) {
            Ok(digest) if digest.len() == 16 => {
                [old, new].iter().any(|it| digest == Md5::digest(it)[..])
            }
            _ => true,
        };
        if fits && self.remove_digest_if_it_is(json!({"S": stored}), md5(old))? {
            return Ok(());
        }
        let message = "its digest in DynamoDB is that of other bytes, so it was left alone";
        Err(Error::new(ErrorKind::Refused, message).hint(format!(
            "run again, and if this stays, check the state and delete the item {}-md5",
            self.path()
        )))
    }

    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()> {
        self.bucket.replace(self.name, old, new, kept::headers(self.bucket, self.name, old)?)
    }

    /// A digest that is there by now belongs to a later write.
    fn after_put(&mut self, new: &[u8]) -> Result<()> {
        if self.uses_table {
            let mut item = self.key("-md5");
            item["Digest"] = md5(new);
            self.create("put its digest in DynamoDB", item)?;
        }
        Ok(())
    }
}

impl<'a> OpenObject<'a> {
    pub(super) fn new(bucket: &'a Bucket, name: &'a str, tool: Tool) -> Self {
        Self { bucket, name, uses_table: tool == Tool::Terraform && bucket.table.is_some() }
    }

    /// How the tools name the state in a lock.
    fn path(&self) -> String {
        self.bucket.lock_path(self.name)
    }

    fn lock_file(&self) -> String {
        format!("{}.tflock", self.name)
    }

    fn add_lock_file(&self, id: &str, info: &str) -> Result<()> {
        let (bucket, file) = (self.bucket, self.lock_file());
        let mut headers = vec![("if-none-match".to_owned(), "*".to_owned())];
        if !bucket.lock_tags.is_empty() {
            headers.push(("x-amz-tagging".to_owned(), encode_pairs(&bucket.lock_tags)));
        }
        let response = bucket.upload("lock it", &file, &info.to_owned().into(), &headers)?;
        if response.status != 412 {
            return response.ok().map(drop);
        }
        let lock = bucket.download(&file, Part::Whole)?.ok_or_else(errors::just_released)?;
        let holder = Holder::of(&lock.bytes);
        if holder.is(id) {
            return Ok(());
        }
        let by_hand = match holder.id() {
            Some(id) => self.unlock_by_hand(id),
            None => format!("delete {}", bucket.url_of(&file)),
        };
        Err(errors::locked(&holder.name(), Some(by_hand)))
    }

    fn remove_lock_file(&self, id: &str) -> Result<()> {
        let (bucket, file) = (self.bucket, self.lock_file());
        if !bucket.has_lock_file {
            return Ok(());
        }
        let Some(lock) = bucket.download(&file, Part::Whole)? else { return Ok(()) };
        if !Holder::of(&lock.bytes).is(id) {
            return Ok(());
        }
        let unchanged = |request: Request| request.header("if-match", &lock.version);
        let response = bucket.ask("unlock it", Method::DELETE, &file, unchanged)?;
        match response.status {
            412 if bucket.head(&file)?.is_none_or(|now| now.version != lock.version) => Ok(()),
            412 | 501 => bucket.delete(&file),
            _ => response.found().map(drop),
        }
    }

    fn key(&self, ending: &str) -> Value {
        json!({"LockID": {"S": self.path() + ending}})
    }

    fn dynamodb(&self, action: &'static str, operation: &str, mut body: Value) -> Result<Response> {
        let Bucket { account, table, region, .. } = self.bucket;
        body["TableName"] = json!(table);
        let region = hold(region).clone();
        let url = match account.endpoint("dynamodb")? {
            Some(endpoint) => shown(&endpoint),
            None => account.aws_url("dynamodb", &region),
        };
        let request = Request::new(action, Method::POST, url)
            .header("content-type", "application/x-amz-json-1.0")
            .header("x-amz-target", format!("DynamoDB_20120810.{operation}"))
            .body(body.to_string());
        account.send("dynamodb", &region, &request)
    }

    /// Whether the item was added; `false` if there is one.
    fn create(&self, action: &'static str, item: Value) -> Result<bool> {
        let body = json!({"Item": item, "ConditionExpression": "attribute_not_exists(LockID)"});
        let response = self.dynamodb(action, "PutItem", body)?;
        if was_refused(&response) { Ok(false) } else { response.ok().map(|_| true) }
    }

    /// Whether there is now no digest; `false` if there is a third one.
    fn remove_digest_if_it_is(&self, one: Value, other: Value) -> Result<bool> {
        let body = json!({
            "Key": self.key("-md5"),
            "ConditionExpression": "attribute_not_exists(#digest) OR #digest IN (:old, :new)",
            "ExpressionAttributeNames": {"#digest": "Digest"},
            "ExpressionAttributeValues": {":old": one, ":new": other},
        });
        let response = self.dynamodb("remove its old digest from DynamoDB", "DeleteItem", body)?;
        if was_refused(&response) { Ok(false) } else { response.ok().map(|_| true) }
    }

    /// The lock info in the table.
    fn item(&self) -> Result<Option<String>> {
        self.field("read its lock in DynamoDB", "", "Info")
    }

    /// A field of the item whose id is the state's path and `ending`.
    fn field(&self, action: &'static str, ending: &str, name: &str) -> Result<Option<String>> {
        let body = json!({"Key": self.key(ending), "ConsistentRead": true});
        let response = self.dynamodb(action, "GetItem", body)?;
        if response.code() == "ResourceNotFoundException" {
            return Ok(None);
        }
        let answer: Value = response.ok()?.json()?;
        Ok(answer.get("Item").map(|item| item[name]["S"].as_str().unwrap_or_default().to_owned()))
    }

    /// Gives the holder if the item is someone else's.
    fn add_item(&self, id: &str, info: &str) -> Result<Option<Holder>> {
        let mut item = self.key("");
        item["Info"] = json!({"S": info});
        if self.create("lock it in DynamoDB", item)? {
            return Ok(None);
        }
        let holder = Holder::of(self.item()?.ok_or_else(errors::just_released)?.as_bytes());
        Ok(if holder.is(id) { None } else { Some(holder) })
    }

    fn remove_item(&self, id: &str) -> Result<()> {
        if !self.uses_table {
            return Ok(());
        }
        self.bucket.locate(self.name)?;
        let Some(info) = self.item()? else { return Ok(()) };
        if !Holder::of(info.as_bytes()).is(id) {
            return Ok(());
        }
        let body = json!({
            "Key": self.key(""),
            "ConditionExpression": "Info = :info",
            "ExpressionAttributeValues": {":info": {"S": info}},
        });
        let response = self.dynamodb("unlock it in DynamoDB", "DeleteItem", body)?;
        if was_refused(&response) { Ok(()) } else { response.ok().map(drop) }
    }
}
